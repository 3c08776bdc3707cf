import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.*;

/**
 * Keeps collections in Cases.all and dumps the heap. Beside the dump it writes a line for each: its
 * name, what Holdfast must tell of it, and the entries that its own iterator gives.
 */
final class Cases {
    enum Told { IN_ORDER, IN_ANY_ORDER, NOTHING }

    /** Enough of these collide in any hash table. */
    static final class Clash {
        @Override
        public int hashCode() {
            return 1;
        }

        @Override
        public String toString() {
            return "Cases$Clash";
        }
    }

    static Object[] all;
    private static final List<Object> KEPT = new ArrayList<>();
    private static final List<String> LINES = new ArrayList<>();

    static void add(String name, Told told, Object collection, Iterable<?> entries) {
        StringBuilder line = new StringBuilder(name).append('|').append(told);
        for (Object entry : entries) {
            Map.Entry<?, ?> pair = entry instanceof Map.Entry ? (Map.Entry<?, ?>) entry : null;
            line.append('|').append(pair == null ? entry : pair.getKey() + "=" + pair.getValue());
        }
        KEPT.add(collection);
        LINES.add(line.toString());
    }

    static void add(String name, Told told, Object collection) {
        add(name, told, collection, collection instanceof Map ? ((Map<?, ?>) collection).entrySet() : (Iterable<?>) collection);
    }

    /** A collection that this version lacks is null. */
    static void ordered(String name, Object collection) {
        if (collection != null) add(name, Told.IN_ORDER, collection);
    }

    static void unordered(String name, Object collection) {
        if (collection != null) add(name, Told.IN_ANY_ORDER, collection);
    }

    static final String[] WORDS = new String[40_000];

    /** The same object each time, which stays alive. */
    static String word(int i) {
        return WORDS[i] != null ? WORDS[i] : (WORDS[i] = "w" + (100_000 + i));
    }

    static <C extends Collection<? super String>> C fill(C items, int count) {
        for (int i = 0; i < count; i++) items.add(word(i));
        return items;
    }

    static List<String> words(int count) {
        return fill(new ArrayList<String>(), count);
    }

    static <M extends Map<? super String, ? super String>> M fill(M map, int count) {
        for (int i = 0; i < count; i++) map.put(word(i), word(i + 1));
        return map;
    }

    /** Calls the first method of that name that takes the arguments; null if there is none. */
    static Object call(Object target, String name, Object... arguments) throws Exception {
        Class<?> type = target instanceof Class ? (Class<?>) target : target.getClass();
        for (Class<?> at : ancestors(type, new LinkedHashSet<>())) {
            for (Method method : at.getDeclaredMethods()) {
                if (!method.getName().equals(name) || !Modifier.isPublic(at.getModifiers() & method.getModifiers())) continue;
                try {
                    return method.invoke(target, arguments);
                } catch (IllegalArgumentException otherParameters) {
                    continue;
                }
            }
        }
        return null;
    }

    private static Set<Class<?>> ancestors(Class<?> type, Set<Class<?>> found) {
        if (type != null && found.add(type)) {
            ancestors(type.getSuperclass(), found);
            for (Class<?> other : type.getInterfaces()) ancestors(other, found);
        }
        return found;
    }

    static void dump(String path) throws Exception {
        all = KEPT.toArray();
        try (PrintWriter out = new PrintWriter(path + ".txt", "UTF-8")) {
            LINES.forEach(out::println);
        }
        LINES.clear();
        KEPT.clear();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(path, true);
    }
}

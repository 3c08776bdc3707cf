import java.io.PrintWriter;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Fills static fields with values and collections, and dumps the heap. Beside the dump it lists
 * what each collection's own iterator gives.
 */
public class Values {
    enum Colour { RED, GREEN, BLUE }

    static class Base {
        int shadowed = 1;
    }

    static final class Sample extends Base {
        int shadowed = 2;
        boolean flag = true;
        byte small = -128;
        short medium = -300;
        char letter = '\u4e16';
        char nul;
        long large = Long.MIN_VALUE;
        float ratio = 0.1f;
        double pi = Math.PI;
        double notANumber = Double.NaN;
        String latin = "caf\u00e9";
        String wide = "\u4e16\u754c \ud83d\ude00";
        String hostile = "\u001b[2J\"quoted\"\n\u202e";
        StringBuilder builder = new StringBuilder(100).append("so far");
        Integer boxed = 123456;
        AtomicLong counter = new AtomicLong(7);
        Colour colour = Colour.GREEN;
        Object nothing;
        List<String> names = Arrays.asList("a", "b");
    }

    /** Enough of these in one bin turn it into a tree. */
    static final class Clash {
        @Override
        public int hashCode() {
            return 1;
        }
    }

    /** Its fields have the names of its superclass's. */
    static final class Masked extends ArrayList<Object> {
        int size = 99;
        Object elementData = "not the elements";
    }

    static Sample sample = new Sample();
    static Object alias = sample;
    static Object watcher = new WeakReference<>(sample);
    static Object missing;
    static int answer = 42;
    static String longText = String.join("", Collections.nCopies(1000, "0123456789"));
    static long[] squares = new long[1000];
    static Object[] sparse = {null, "one", null};
    static final List<Object> KEPT = new ArrayList<>();

    static final class Collected {
        static Object arrayList = churn(new ArrayList<>());
        static Object vector = churn(new Stack<>());
        static Object masked = churn(new Masked());
        static Object withNull = new ArrayList<>(Arrays.asList("a", null, "b"));
        static Object linkedList = churn(new LinkedList<>());
        static Object arrayDeque = rotate(new ArrayDeque<>());
        static Object priorityQueue = churn(new PriorityQueue<>());
        static Object hashSet = churn(new HashSet<>());
        static Object linkedSet = churn(new LinkedHashSet<>());
        static Object treeSet = churn(new TreeSet<>());
        static Object enumSet = EnumSet.of(Colour.RED, Colour.BLUE);
        static Object jumboSet = EnumSet.range(Character.UnicodeScript.RUNIC, Character.UnicodeScript.BAMUM);
        static Object hashMap = churn(new HashMap<>());
        static Object treeBins = clash(new HashMap<>());
        static Object linkedMap = churn(new LinkedHashMap<>());
        static Object treeMap = churn(new TreeMap<>());
        static Object hashtable = churn(new Hashtable<>());
        static Object properties = churn(new Properties());
        static Object weakMap = nulls(churn(new WeakHashMap<>()));
        static Object identityMap = nulls(churn(new IdentityHashMap<>()));
        static Object enumMap = new EnumMap<>(Collections.singletonMap(Colour.BLUE, null));
        static Object concurrentMap = churn(new ConcurrentHashMap<>());
        static Object concurrentBins = clash(new ConcurrentHashMap<>());
        static Object keySet = churn(ConcurrentHashMap.newKeySet());
        static Object values = churn(new HashMap<>()).values();
        static Object skipMap = churn(new ConcurrentSkipListMap<>());
        static Object skipSet = churn(new ConcurrentSkipListSet<>());
        static Object copyList = churn(new CopyOnWriteArrayList<>());
        static Object copySet = churn(new CopyOnWriteArraySet<>());
        static Object arrayQueue = rotate(new ArrayBlockingQueue<>(64));
        static Object blockingQueue = rotate(new LinkedBlockingQueue<>());
        static Object blockingDeque = rotate(new LinkedBlockingDeque<>());
        static Object priorityBlocking = churn(new PriorityBlockingQueue<>());
        static Object transferQueue = rotate(new LinkedTransferQueue<>());
        static Object concurrentQueue = rotate(new ConcurrentLinkedQueue<>());
        static Object concurrentDeque = prepend(churn(new ConcurrentLinkedDeque<>()));
        static Object wrapped = Collections.unmodifiableMap(Collections.synchronizedMap(churn(new TreeMap<>())));
        static Object setFromMap = churn(Collections.newSetFromMap(new IdentityHashMap<>()));
        static Object singleton = Collections.singleton("only");
        static Object singletonMap = Collections.singletonMap("key", "value");
        static Object empty = Collections.emptyList();
        static Object fresh = new HashMap<>();
        static Object listOfOne = immutable(List.class, Collections.singleton("a"));
        static Object listOfTwo = immutable(List.class, Arrays.asList("a", "b"));
        static Object listOfMany = immutable(List.class, churn(new ArrayList<>()));
        static Object setOfMany = immutable(Set.class, churn(new ArrayList<>()));
        static Object mapOfOne = immutable(Map.class, Collections.singletonMap("key", "value"));
        static Object mapOfMany = immutable(Map.class, churn(new HashMap<>()));
    }

    static <C extends Collection<Object>> C churn(C items) {
        for (int i = 0; i < 50; i++) items.add("item " + i * 7 % 50);
        for (int i = 0; i < 50; i += 9) items.remove("item " + i);
        return items;
    }

    static <M extends Map<Object, Object>> M churn(M map) {
        for (int i = 0; i < 50; i++) {
            String key = ("key " + i * 7 % 50).intern();
            KEPT.add(key);
            map.put(key, 1000 + i);
        }
        for (int i = 0; i < 50; i += 9) map.remove(("key " + i).intern());
        return map;
    }

    static Object rotate(Queue<Object> queue) {
        churn(queue);
        for (int i = 0; i < 40; i++) queue.add(queue.remove());
        return queue;
    }

    static Object prepend(Deque<Object> deque) {
        deque.addFirst("front");
        return deque;
    }

    static Object nulls(Map<Object, Object> map) {
        map.put(null, null);
        return map;
    }

    static Object clash(Map<Object, Object> map) {
        for (int i = 0; i < 100; i++) map.put(new Clash(), i);
        return map;
    }

    /** List.copyOf and the like, where the JDK has them. */
    static Object immutable(Class<?> kind, Object source) {
        try {
            return kind.getMethod("copyOf", kind == Map.class ? Map.class : Collection.class).invoke(null, source);
        } catch (ReflectiveOperationException absent) {
            return source;
        }
    }

    static String spell(Object value) {
        return value instanceof Clash ? "Values$Clash" : String.valueOf(value);
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < squares.length; i++) squares[i] = -i * i;
        try (PrintWriter out = new PrintWriter(args[0] + ".txt")) {
            for (Field field : Collected.class.getDeclaredFields()) {
                Object value = field.get(null);
                out.print(field.getName());
                if (value instanceof Map) {
                    ((Map<?, ?>) value).forEach((k, v) -> out.print("|" + spell(k) + "=" + spell(v)));
                } else {
                    for (Object item : (Collection<?>) value) out.print("|" + spell(item));
                }
                out.println();
            }
        }
        Dumps.dump(args[0], true);
    }
}

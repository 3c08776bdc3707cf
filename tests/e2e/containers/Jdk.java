import java.util.*;
import java.util.concurrent.*;

/** Views of the JDK's collections, and views of those. The collections themselves are in Values. */
public class Jdk {
    static void views(String name, Map<String, String> map, Cases.Told told) {
        Cases.add(name, told, map);
        Cases.add(name + " keys", told, map.keySet());
        Cases.add(name + " values", told, map.values());
        Cases.add(name + " entries", told, map.entrySet());
    }

    /** Between any two of the bounds, which need not be keys, in both directions. */
    static <K> void ranges(String name, NavigableMap<K, String> map, K low, K high) {
        for (int ends = 0; ends < 4; ends++) {
            NavigableMap<K, String> range = map.subMap(low, ends % 2 == 0, high, ends < 2);
            Cases.ordered(name + " between " + ends, range);
            Cases.ordered(name + " backwards " + ends, range.descendingMap());
        }
        Cases.ordered(name + " head", map.headMap(low));
        Cases.ordered(name + " tail values", map.tailMap(high).values());
        Cases.ordered(name + " none", map.subMap(low, low));
        Cases.ordered(name + " descending keys", map.descendingKeySet());
        Cases.ordered(name + " head of descending", map.descendingMap().headMap(high, true).navigableKeySet());
        Cases.ordered(name + " wrapped", Collections.unmodifiableSortedMap(map.headMap(low)).entrySet());
    }

    @SafeVarargs
    static <K> NavigableMap<K, String> with(NavigableMap<K, String> map, K... keys) {
        for (K key : keys) map.put(key, "v");
        return map;
    }

    static void slices(String name, List<String> list) throws Exception {
        List<String> slice = list.subList(10, 60);
        Cases.ordered(name + " slice", slice);
        Cases.ordered(name + " slice of slice", slice.subList(5, 8));
        Cases.ordered(name + " wrapped slice", Collections.unmodifiableList(list).subList(2, 5));
        Cases.ordered(name + " reversed", Cases.call(list, "reversed"));
        Cases.ordered(name + " reversed slice", Cases.call(slice, "reversed"));
    }

    public static void main(String[] args) throws Exception {
        views("HashMap", Cases.fill(new HashMap<>(), 9), Cases.Told.IN_ORDER);
        views("LinkedHashMap", Cases.fill(new LinkedHashMap<>(), 9), Cases.Told.IN_ORDER);
        views("TreeMap", Cases.fill(new TreeMap<>(), 9), Cases.Told.IN_ORDER);
        views("headMap", Cases.fill(new TreeMap<String, String>(), 100).headMap("w100003"), Cases.Told.IN_ORDER);
        views("IdentityHashMap", Cases.fill(new IdentityHashMap<>(), 9), Cases.Told.IN_ORDER);
        views("WeakHashMap", Cases.fill(new WeakHashMap<>(), 9), Cases.Told.IN_ANY_ORDER);
        views("Hashtable", Cases.fill(new Hashtable<>(), 9), Cases.Told.IN_ANY_ORDER);
        views("ConcurrentHashMap", Cases.fill(new ConcurrentHashMap<>(), 9), Cases.Told.IN_ORDER);
        views("ConcurrentSkipListMap", Cases.fill(new ConcurrentSkipListMap<>(), 9), Cases.Told.IN_ORDER);
        views("checkedMap", Collections.checkedMap(Cases.fill(new HashMap<>(), 9), String.class, String.class), Cases.Told.IN_ORDER);
        Cases.unordered("Properties entries", Cases.fill(new Properties(), 9).entrySet());

        ranges("tree", Cases.fill(new TreeMap<>(), 100), "w100010", "w100013");
        ranges("tree gaps", Cases.fill(new TreeMap<>(), 100), "w10001", "w100050x");
        ranges("skip list", Cases.fill(new ConcurrentSkipListMap<>(), 100), "w100010", "w100013");
        ranges("reverse order", Cases.fill(new TreeMap<>(Collections.reverseOrder()), 100), "w100050x", "w100013");
        ranges("UTF-16", with(new TreeMap<>(), "a", "\u00e9", "\u4e16", "\ud83d\ude00", "\uff21"), "\u0100", "\uff00");
        ranges("longs", with(new TreeMap<>(), -5000L, -1L, 7L, 1L << 40, 1L << 50), -300L, 1L << 40);
        ranges("doubles", with(new ConcurrentSkipListMap<>(), -1.5, 0.25, 2.5, Double.NaN), -0.5, 9.5);
        ranges("enums", with(new TreeMap<>(), TimeUnit.values()), TimeUnit.SECONDS, TimeUnit.HOURS);
        Comparator<String> code = (a, b) -> a.compareTo(b);
        ranges("own order", Cases.fill(new TreeMap<>(code), 100), Cases.word(10), Cases.word(13));
        Cases.add("own order, bound is no key", Cases.Told.NOTHING, Cases.fill(new TreeMap<String, String>(code), 100).headMap("w100003x"));
        Cases.ordered("subSet", Cases.fill(new TreeSet<String>(), 100).subSet("w100010", "w100013"));
        Cases.ordered("descendingSet", Cases.fill(new TreeSet<String>(), 9).descendingSet());
        Cases.ordered("skip set", Cases.fill(new ConcurrentSkipListSet<String>(), 99).descendingSet().tailSet("w100004"));

        slices("ArrayList", Cases.words(100));
        slices("LinkedList", Cases.fill(new LinkedList<String>(), 100));
        slices("Vector", Cases.fill(new Vector<String>(), 100));
        slices("CopyOnWriteArrayList", Cases.fill(new CopyOnWriteArrayList<String>(), 100));
        slices("asList", Arrays.asList(Cases.words(100).toArray(new String[0])));
        @SuppressWarnings("unchecked")
        List<String> immutable = (List<String>) Cases.call(List.class, "copyOf", Cases.words(100));
        if (immutable != null) slices("copyOf", immutable);

        Cases.ordered("reversed set", Cases.call(Cases.fill(new LinkedHashSet<String>(), 9), "reversed"));
        Cases.ordered("reversed deque", Cases.call(Cases.fill(new ArrayDeque<String>(), 9), "reversed"));
        @SuppressWarnings("unchecked")
        Map<String, String> reversed = (Map<String, String>) Cases.call(Cases.fill(new LinkedHashMap<String, String>(), 9), "reversed");
        if (reversed != null) views("reversed map", reversed, Cases.Told.IN_ORDER);

        Cases.ordered("nulls", Arrays.asList("a", null, null, "b"));
        Cases.ordered("copied nulls", new CopyOnWriteArrayList<>(Arrays.asList("a", null, null, "b")));
        Cases.ordered("nCopies", Collections.nCopies(5, "a"));
        Cases.ordered("enum set", EnumSet.of(TimeUnit.DAYS, TimeUnit.HOURS));
        Cases.ordered("lifo", Collections.asLifoQueue(Cases.fill(new ArrayDeque<String>(), 9)));
        Cases.ordered("empty sorted", Collections.emptyNavigableMap());
        Cases.ordered("empty skip list", new ConcurrentSkipListMap<>());
        Queue<Object> mixed = Cases.fill(new ConcurrentLinkedQueue<Object>(), 50);
        mixed.add(7);
        Cases.fill(mixed, 50).remove(Cases.word(20));
        Cases.ordered("mixed queue", mixed);
        Cases.dump(args[0]);
    }
}

import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;

/**
 * Wastes memory in many fields and dumps the heap. Then it mends one field at a time, with the
 * JVM's histogram after each, and dumps the healthy heap.
 */
public class Waste {
    static final int COUNT = 1000;
    static final Account[] ACCOUNTS = new Account[COUNT];
    static final List<String> TAGS = new ArrayList<>(COUNT);
    static final Map<String, Consumer<Account>> FIXES = new LinkedHashMap<>();
    static int next;

    static final class Account {
        String city, alias, greek;
        int[] mask;
        Map<Object, List<String>> notes;
        Object home, scores, lazy, table, set, wrapped, tree, linked, copied;
        Object list, vector, heap, deque, map, dense, concurrent, identity, members, hashtable;
        // These waste nothing.
        Object small = 7, none = Collections.emptyList(), shared = SHARED;
        Object full = filled(new ArrayList<>(5));
    }

    static final Object SHARED = new HashMap<>();
    static final String CITY = fresh("Kathmandu"), ALIAS = fresh("an alias");
    static final String NOTE = fresh("overdue");
    static final String GREEK = fresh("\u03b1\u03b2\u03b3\u001b[2J"), TAG = fresh("a tag");
    static final int[] MASK = {1, -2, 3, 4, 5, 6, 7, 8, 9, 10};

    static String fresh(String text) {
        return String.valueOf(text.toCharArray()).concat("!");
    }

    static String copy(String text) {
        return new String(text.toCharArray());
    }

    static <C extends Collection<Integer>> C filled(C collection) {
        for (int i = 0; i < 5; i++) collection.add(i);
        return collection;
    }

    static <M extends Map<Integer, Integer>> M mapped(M map) {
        for (int i = 0; i < 5; i++) map.put(i, i);
        return map;
    }

    static <T> T used(T collection, Consumer<T> use) {
        use.accept(collection);
        return collection;
    }

    static Account wasteful(int number) {
        Account a = new Account();
        a.city = copy(CITY);
        a.alias = new String(ALIAS); // shares the array
        a.greek = copy(GREEK);
        a.mask = MASK.clone();
        a.notes = new TreeMap<>();
        a.notes.put(1, new LinkedList<>(Collections.singleton(copy(NOTE))));
        a.home = Optional.of(copy(CITY));
        a.scores = new Long[] {1000L + number, -1000L - number};
        a.lazy = new ArrayList<>();
        a.table = used(mapped(new HashMap<>()), map -> map.keySet().clear());
        a.set = used(filled(new LinkedHashSet<>()), Set::clear);
        a.wrapped = Collections.synchronizedSet(new HashSet<>());
        a.tree = new TreeMap<>();
        a.linked = new LinkedList<>();
        a.copied = new CopyOnWriteArrayList<>();
        a.list = filled(new ArrayList<>(100));
        a.vector = filled(new Vector<>(51));
        a.heap = filled(new PriorityQueue<>(40));
        a.deque = filled(new ArrayDeque<>(60));
        a.map = mapped(new HashMap<>(128));
        a.dense = mapped(new HashMap<>(128, 4f));
        a.concurrent = mapped(new ConcurrentHashMap<>(64));
        a.identity = mapped(new IdentityHashMap<>(64));
        a.members = filled(new HashSet<>(64));
        a.hashtable = mapped(new Hashtable<>(70));
        TAGS.add(copy(TAG));
        return a;
    }

    // A table that starts at its least and grows by itself shows what the contents need.
    static void listFixes() {
        FIXES.put("city", a -> a.city = CITY);
        FIXES.put("alias", a -> a.alias = ALIAS);
        FIXES.put("greek", a -> a.greek = GREEK);
        FIXES.put("mask", a -> a.mask = MASK);
        FIXES.put("notes", a -> a.notes.get(1).set(0, NOTE));
        FIXES.put("home", a -> a.home = Optional.of(CITY));
        FIXES.put("TAGS", a -> TAGS.set(next++, TAG));
        FIXES.put("scores", a -> a.scores = new long[] {((Long[]) a.scores)[0], 0});
        FIXES.put("lazy", a -> a.lazy = null);
        FIXES.put("table", a -> a.table = null);
        FIXES.put("set", a -> a.set = null);
        FIXES.put("wrapped", a -> a.wrapped = null);
        FIXES.put("tree", a -> a.tree = null);
        FIXES.put("linked", a -> a.linked = null);
        FIXES.put("copied", a -> a.copied = null);
        FIXES.put("list", a -> ((ArrayList<?>) a.list).trimToSize());
        FIXES.put("vector", a -> ((Vector<?>) a.vector).trimToSize());
        FIXES.put("heap", a -> a.heap = filled(new PriorityQueue<>(5)));
        FIXES.put("deque", a -> a.deque = filled(new ArrayDeque<>(5)));
        FIXES.put("map", a -> a.map = mapped(new HashMap<>(1)));
        FIXES.put("dense", a -> a.dense = mapped(new HashMap<>(1, 4f)));
        FIXES.put("concurrent", a -> a.concurrent = mapped(new ConcurrentHashMap<>(1)));
        FIXES.put("identity", a -> a.identity = mapped(new IdentityHashMap<>(1)));
        FIXES.put("members", a -> a.members = filled(new HashSet<>(1)));
        FIXES.put("hashtable", a -> a.hashtable = mapped(new Hashtable<>(7)));
    }

    static void histogram(String path, int step, String fix) throws Exception {
        Dumps.histogram(path + "." + step + "." + fix + ".txt");
    }

    public static void main(String[] args) throws Exception {
        String path = args[0];
        List<int[]> scratch = new ArrayList<>(300);
        for (int i = 0; i < 300; i++) scratch.add(new int[77]);
        for (int i = 0; i < COUNT; i++) ACCOUNTS[i] = wasteful(i);
        listFixes();
        Dumps.dump(path, true);
        // The first rounds load what a histogram needs, and clear up after that.
        for (int round = 0; round < 4; round++) histogram(path, 10, "start");
        int step = 11;
        for (Map.Entry<String, Consumer<Account>> fix : FIXES.entrySet()) {
            for (Account account : ACCOUNTS) fix.getValue().accept(account);
            histogram(path, step++, fix.getKey());
        }
        scratch.clear();
        Dumps.dump(path + ".mended.hprof", true);
    }
}

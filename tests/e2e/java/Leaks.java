import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Plants the leak that its first argument names, and dumps the heap to its second. */
public class Leaks {
    static final int MANY = 20_000;

    static final class Item {
        final byte[] payload = new byte[400];
    }

    static final class Link {
        Link next;
        Link previous;
        final Item item = new Item();
    }

    static final class Chain {
        Link head;
        Link tail;
    }

    static final class Branch {
        final List<Branch> children = new ArrayList<>();
        final Item item = new Item();
    }

    static final class Registry {
        final List<Item> listeners = new ArrayList<>();
    }

    static final class Application {
        final String name = "shop";
        final Registry registry = new Registry();
    }

    static final class Connection {
        final Deque<Item> backlog = new ArrayDeque<>();
    }

    static final class Worker extends Thread {
        final List<Item> seen = new LinkedList<>();
        String name = "not the thread's name";
    }

    static final class AuditedMap extends HashMap<String, String> {
        final List<Item> audit = new ArrayList<>();
    }

    static Object first;
    static Object second;
    static Object third;

    public static void main(String[] args) throws Exception {
        Leaks.class.getDeclaredMethod(args[0]).invoke(null);
        Dumps.dump(args[1], !args[0].equals("garbage"));
    }

    static <C extends Collection<Item>> C fill(C items, int count) {
        for (int i = 0; i < count; i++) items.add(new Item());
        return items;
    }

    static <M extends Map<Integer, Item>> M fill(M items, int count) {
        for (int i = 0; i < count; i++) items.put(i, new Item());
        return items;
    }

    static void healthy() {
        first = fill(new ArrayList<>(), 100);
    }

    static void map() {
        first = fill(new HashMap<>(), MANY);
    }

    static void keys() {
        Map<Item, Boolean> seen = new HashMap<>();
        for (int i = 0; i < MANY; i++) seen.put(new Item(), true);
        first = seen;
    }

    static void mixed() {
        List<Object> things = new ArrayList<>();
        for (int i = 0; i < MANY; i++) things.add(i % 3 == 0 ? new byte[420] : new Item());
        first = things;
    }

    static void subclass() {
        AuditedMap map = new AuditedMap();
        map.put("key", "value");
        fill(map.audit, MANY);
        first = map;
    }

    static void twoFields() {
        first = fill(new ArrayList<>(), MANY);
        second = fill(new ArrayList<>(), MANY / 2);
    }

    static void fieldChain() {
        Application application = new Application();
        fill(application.registry.listeners, MANY);
        first = application;
    }

    /** Each collection holds a different number of items, which says which one it is. */
    static final class Zoo {
        static int count = 4000;
        static Object arrayDeque = fill(new ArrayDeque<>(), count++);
        static Object blockingQueue = fill(new LinkedBlockingQueue<>(), count++);
        static Object concurrentMap = fill(new ConcurrentHashMap<>(), count++);
        static Object concurrentQueue = fill(new ConcurrentLinkedQueue<>(), count++);
        static Object copyOnWrite = new CopyOnWriteArrayList<>(fill(new ArrayList<>(), count++));
        static Object hashSet = fill(new HashSet<>(), count++);
        static Object hashtable = fill(new Hashtable<>(), count++);
        static Object identityMap = fill(new IdentityHashMap<>(), count++);
        static Object keySet = fill(ConcurrentHashMap.newKeySet(), count++);
        static Object linkedList = fill(new LinkedList<>(), count++);
        static Object linkedMap = fill(new LinkedHashMap<>(), count++);
        static Object skipList = fill(new ConcurrentSkipListMap<>(), count++);
        static Object treeMap = fill(new TreeMap<>(), count++);
        static Object vector = fill(new Vector<>(), count++);
        static Object wrapped = Collections.synchronizedMap(fill(new HashMap<>(), count++));
    }

    static void collections() {
        first = Zoo.count;
    }

    static void singlyLinked() {
        Link head = null;
        for (int i = 0; i < MANY; i++) {
            Link link = new Link();
            link.next = head;
            head = link;
        }
        first = head;
    }

    static void doublyLinked() {
        Chain chain = new Chain();
        chain.head = chain.tail = new Link();
        for (int i = 1; i < MANY; i++) {
            chain.tail.next = new Link();
            chain.tail.next.previous = chain.tail;
            chain.tail = chain.tail.next;
        }
        first = chain;
    }

    static void tree() {
        List<Branch> all = new ArrayList<>(Collections.singleton(new Branch()));
        for (int i = 1; i < MANY; i++) {
            all.add(new Branch());
            all.get((i - 1) / 3).children.add(all.get(i));
        }
        first = all.get(0);
    }

    static void endOfChain() {
        Object[] cell = {fill(new ArrayList<>(), MANY)};
        for (int i = 0; i < 1000; i++) cell = new Object[] {cell};
        first = cell;
    }

    static void bigArrays() {
        List<byte[]> buffers = new ArrayList<>();
        for (int i = 0; i < 6; i++) buffers.add(new byte[3 << 20]);
        first = buffers;
        second = new long[1 << 20];
    }

    /** No one object retains these items. */
    static void shared() {
        first = fill(new ArrayList<>(), MANY);
        second = new LinkedList<>((List<?>) first);
    }

    static void oneOfManyBeans() {
        Map<String, Object> beans = new HashMap<>();
        for (int i = 0; i < 200; i++) beans.put("bean" + i, new Application());
        fill(((Application) beans.get("bean7")).registry.listeners, MANY);
        first = beans;
    }

    static void connections() {
        List<Connection> connections = new ArrayList<>();
        for (int i = 0; i < 50; i++) {
            connections.add(new Connection());
            fill(connections.get(i).backlog, MANY / 50);
        }
        first = connections;
    }

    static void hold(int count, CountDownLatch ready) {
        List<Item> backlog = fill(new ArrayList<>(), count);
        ready.countDown();
        while (!backlog.isEmpty()) LockSupport.park(); // holds the backlog
    }

    static void holdIn(int threads, ThreadFactory factory) throws Exception {
        CountDownLatch ready = new CountDownLatch(threads);
        List<Thread> started = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            Thread thread = factory.newThread(() -> hold(MANY / threads, ready));
            thread.setName("w\u00f6rker-\u4e16-" + i);
            thread.setDaemon(true);
            thread.start();
            started.add(thread);
        }
        ready.await();
        for (Thread thread : started) {
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
    }

    static void local() throws Exception {
        holdIn(1, Thread::new);
    }

    static void fewThreads() throws Exception {
        holdIn(4, Thread::new);
    }

    static void manyThreads() throws Exception {
        holdIn(100, Thread::new);
    }

    static void virtualThreads() throws Exception {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        holdIn(2000, (ThreadFactory)
                Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder));
    }

    static void threadField() {
        Worker worker = new Worker();
        fill(worker.seen, MANY);
        first = worker;
    }

    static void soft() {
        first = new SoftReference<>(fill(new ArrayList<>(), MANY));
    }

    static void speckInSoftMemory() {
        first = new SoftReference<>(new byte[48 << 20]);
        second = fill(new ArrayList<>(), 80);
    }

    /** Neither reference may take anything from the list that holds the items strongly. */
    static void weaklyWatched() {
        List<Item> items = fill(new ArrayList<>(), MANY);
        List<Object> watchers = new ArrayList<>();
        for (Item item : items) watchers.add(new WeakReference<>(item));
        first = items;
        second = watchers;
        third = new SoftReference<>(items.toArray());
    }

    static void garbage() {
        fill(new ArrayList<>(), 1000);
        first = fill(new ArrayList<>(), 10);
    }

    /** Dies inside the list's own code, whose frames then hold it too. */
    static void outOfMemory() {
        List<Object> events = new ArrayList<>();
        first = events;
        while (true) events.add(events);
    }

    static void outOfMemoryInMap() {
        first = new LinkedHashMap<Integer, Item>();
        fill((Map<Integer, Item>) first, Integer.MAX_VALUE);
    }

    static void outOfMemoryInLocal() {
        List<Object> events = new ArrayList<>();
        while (true) events.add("event");
    }
}

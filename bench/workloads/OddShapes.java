import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Builds a heap that has very many of something that is usually rare, and dumps it as HPROF.
 *
 * <pre>java OddShapes.java SHAPE COUNT OUT.hprof</pre>
 *
 * Each shape is the method of its name, and hangs from {@code KEPT}. {@code virtual} needs JDK 21.
 */
public class OddShapes {
    static final List<Object> KEPT = new ArrayList<>();
    static final Random RANDOM = new Random(1);
    static final ThreadLocal<Object> LOCAL = new ThreadLocal<>();
    static final int BALLAST = 1 << 20;
    static Object alsoKept;

    /** Its name is as long as those that {@code renamed} gives, so a class file stays sound. */
    public static class Tiny {
        public static byte[] data = new byte[200];
    }

    static class Loader extends URLClassLoader {
        Loader() {
            super(new URL[0], null);
        }

        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    static class Node {
        Object a, b, c;
    }

    static class Finalized {
        final byte[] bytes = new byte[16];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            parkForEver();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length != 3) {
            System.err.println("usage: OddShapes SHAPE COUNT OUT.hprof");
            System.exit(2);
        }
        OddShapes.class.getDeclaredMethod(args[0], int.class).invoke(null, Integer.parseInt(args[1]));
        Files.deleteIfExists(Path.of(args[2])); // dumpHeap refuses to overwrite
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[2], true);
        Runtime.getRuntime().halt(0);
    }

    static void parkForEver() {
        while (true) LockSupport.park();
    }

    static <T> T keep(T object) {
        KEPT.add(object);
        return object;
    }

    static byte[] tinyCode() throws IOException {
        try (var in = OddShapes.class.getResourceAsStream("OddShapes$Tiny.class")) {
            return in.readAllBytes();
        }
    }

    static byte[] renamed(byte[] code, int number) {
        return new String(code, StandardCharsets.ISO_8859_1)
                .replace("OddShapes$Tiny", String.format("made/C%08d", number))
                .getBytes(StandardCharsets.ISO_8859_1);
    }

    /** Each defines the same class. */
    static void loaders(int count) throws Exception {
        byte[] code = tinyCode();
        for (int i = 0; i < count; i++) keep(new Loader().define(code).getConstructor().newInstance());
    }

    /** The same, and each is closed, as an application's that was undeployed. */
    static void closed(int count) throws Exception {
        loaders(count);
        for (Object tiny : KEPT) ((Loader) tiny.getClass().getClassLoader()).close();
    }

    /** All of one loader. */
    static void classes(int count) throws Exception {
        Loader loader = new Loader();
        byte[] code = tinyCode();
        for (int i = 0; i < count; i++) keep(loader.define(renamed(code, i)).getConstructor().newInstance());
    }

    /** Nine hundred classes with a static array each, all about as large. */
    static void suspects(int count) throws Exception {
        Loader loader = new Loader();
        byte[] code = tinyCode();
        for (int i = 0; i < 900; i++) {
            keep(loader.define(renamed(code, i))).getField("data").set(null, new byte[count / 30]);
            List<Node> nodes = keep(new ArrayList<>());
            for (int j = 0; j < count / 900; j++) nodes.add(pointingAt(KEPT));
        }
    }

    static Node pointingAt(Object target) {
        Node node = new Node();
        node.a = target;
        return node;
    }

    static void descend(int depth, CountDownLatch arrived) {
        Node local = pointingAt(new byte[100]);
        if (depth == 0) {
            arrived.countDown();
            parkForEver();
        }
        descend(depth - 1, arrived);
        alsoKept = local;
    }

    static void threads(int count) throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(count);
        Runnable work = () -> {
            LOCAL.set(new byte[2000]);
            descend(10, arrived);
        };
        for (int i = 0; i < count; i++) keep(new Thread(null, work, "worker-" + i, 200_000)).start();
        arrived.await();
    }

    static void virtual(int count) throws Exception {
        CountDownLatch arrived = new CountDownLatch(count);
        Runnable work = () -> descend(2, arrived);
        var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        for (int i = 0; i < count; i++) keep(start.invoke(null, work));
        arrived.await();
    }

    /** One thread, with that many frames. */
    static void stack(int count) throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(1);
        keep(new Thread(null, () -> descend(count, arrived), "deep", 1L << 29)).start();
        arrived.await();
    }

    /** Its elements are the same thousand objects over and over. */
    static void array(int count) {
        Object[] array = keep(new Object[count]);
        for (int i = 0; i < count; i++) array[i] = i < 1000 ? new Node() : array[i % 1000];
    }

    /** As deep as it is large, turning left and right at random, with links to parents. */
    static void tree(int count) {
        Node node = keep(new Node());
        for (int i = 0; i < count; i++) {
            node.b = pointingAt(node);
            node.c = pointingAt(node);
            node = (Node) (RANDOM.nextBoolean() ? node.b : node.c);
        }
        node.b = new byte[BALLAST];
    }

    /** Maps in lists in maps. */
    static void nest(int count) {
        Map<String, Object> map = keep(new HashMap<>());
        for (int i = 0; i < count; i++) {
            Map<String, Object> inner = new HashMap<>();
            map.put("inner", new ArrayList<>(List.of(inner)));
            map = inner;
        }
        map.put("last", new byte[BALLAST]);
    }

    /** A ring, with two more edges from each node to any other. */
    static void shared(int count) {
        Node[] nodes = new Node[count];
        for (int i = 0; i < count; i++) nodes[i] = new Node();
        for (int i = 0; i < count; i++) {
            nodes[i].a = nodes[RANDOM.nextInt(count)];
            nodes[i].b = nodes[RANDOM.nextInt(count)];
            nodes[i].c = nodes[(i + 1) % count];
        }
        keep(nodes[0]);
    }

    /** Two linked collections of the same objects. */
    static void ladder(int count) {
        List<Object> list = keep(new LinkedList<>());
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < count; i++) {
            Node node = new Node();
            list.add(node);
            map.put(node, node);
        }
        alsoKept = map;
    }

    static void weak(int count) {
        for (int i = 0; i < count; i++) keep(new WeakReference<>(keep(new SoftReference<>(new Node())).get()));
    }

    static void softChain(int count) {
        Node node = keep(new Node());
        for (int i = 0; i < count; i++) {
            Node next = new Node();
            node.a = new SoftReference<>(next);
            node = next;
        }
    }

    /** Each value keeps its own key. */
    static void weakMap(int count) {
        Map<Object, Object> map = keep(new WeakHashMap<>());
        for (int i = 0; i < count; i++) {
            Node key = new Node();
            map.put(key, pointingAt(key));
        }
    }

    /** Each has one entry, whose value keeps the keys of all. */
    static void weakMaps(int count) {
        List<Object> keys = new ArrayList<>();
        Node hub = pointingAt(alsoKept = keys);
        for (int i = 0; i < count; i++) {
            keys.add(new Node());
            keep(new WeakHashMap<>()).put(keys.get(i), pointingAt(hub));
        }
    }

    static void threadLocals(int count) {
        for (int i = 0; i < count; i++) keep(new ThreadLocal<>()).set(new byte[200]);
    }

    /** Small buffers, and as many slices of one. */
    static void direct(int count) {
        ByteBuffer large = ByteBuffer.allocateDirect(20 << 20);
        for (int i = 0; i < count; i++) {
            keep(ByteBuffer.allocateDirect(64));
            keep(large.slice());
        }
    }

    /** They wait for a finalizer that never ends. */
    static void finalizers(int count) {
        for (int i = 0; i < count; i++) new Finalized();
        System.gc();
    }

    /** Each has a task in its queue. */
    static void executors(int count) {
        for (int i = 0; i < count; i++) {
            byte[] captured = new byte[100];
            keep(new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>()))
                    .getQueue()
                    .add(() -> alsoKept = captured);
        }
    }

    /** Each waits for the one before. */
    static void futures(int count) {
        CompletableFuture<Object> future = keep(new CompletableFuture<>());
        for (int i = 0; i < count; i++) {
            byte[] captured = new byte[20];
            future = future.thenApply(result -> captured);
        }
    }

    /** A few, of about that many bytes each. */
    static void strings(int count) {
        for (int i = 0; i < 3; i++) keep("\u00e9\u4e16".repeat(count / 4));
        keep(new StringBuilder("x".repeat(count)));
    }

    static void texts(int count) {
        for (int i = 0; i < count; i++) keep("piece number " + i);
    }

    /** All keys have one hash code. */
    static void collisions(int count) {
        Map<Long, Object> map = keep(new HashMap<>());
        for (long i = 0; i < count; i++) map.put(i << 32 | i, new Node());
    }
}

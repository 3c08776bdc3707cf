import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;

/** Plants a graph, dumps it, and has the agent in c/proof_agent.c walk it. See c/proof.h. */
public class Planted {
    static final int ARRAY_LENGTH = 37;
    static final CountDownLatch HOLDING = new CountDownLatch(1);
    static final List<Object> LISTED = new ArrayList<>();
    static Object[] ALL;

    static native void pin(Object object);

    static native void holdNatively(Object[] box);

    static native void walk(Object[] all);

    interface Marked {
        Object MARK = new int[ARRAY_LENGTH];
        int WIDTH = 7;
    }

    static class Base implements Marked {
        static Object shared;
        static double ratio = -2.5;
        Object next;
        int number = -1;
    }

    /** Hides both of its superclass's fields. */
    static class Node extends Base {
        static long count = Long.MIN_VALUE;
        static Node first;
        Object next;
        Object other;
        int number;
        boolean flag = true;
        byte tiny = -128;
        char letter = '\uffee';
        short small = -300;
        long large = 1L << 40;
        float part = 0.1f;
        double whole = 1e300;
    }

    static class Leaf {
        int weight = 5;
    }

    public static class Loaded {}

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes, ProtectionDomain domain, Object[] signers) {
            Class<?> loaded = defineClass("Planted$Loaded", bytes, 0, bytes.length, domain);
            setSigners(loaded, signers);
            return loaded;
        }
    }

    static <T> T list(T object) {
        if (object != null && LISTED.stream().noneMatch(other -> other == object)) LISTED.add(object);
        return object;
    }

    static void hold(Object local, Object[] box) {
        holdNatively(box);
        LISTED.add(local);
    }

    static void rest() throws InterruptedException {
        HOLDING.countDown();
        Thread.sleep(Long.MAX_VALUE);
    }

    static void plantValues(Random random) {
        byte[] bytes = list(new byte[ARRAY_LENGTH]);
        boolean[] booleans = list(new boolean[ARRAY_LENGTH]);
        char[] chars = list(new char[ARRAY_LENGTH]);
        short[] shorts = list(new short[ARRAY_LENGTH]);
        float[] floats = list(new float[ARRAY_LENGTH]);
        random.nextBytes(bytes);
        for (int i = 0; i < ARRAY_LENGTH; i++) {
            booleans[i] = random.nextBoolean();
            chars[i] = (char) random.nextInt();
            shorts[i] = (short) random.nextInt();
            floats[i] = random.nextFloat();
        }
        list(random.ints(ARRAY_LENGTH).toArray());
        list(random.longs(ARRAY_LENGTH).toArray());
        list(random.doubles(ARRAY_LENGTH).toArray());
        list(random.longs(40_000).toArray());
        list(new int[0]);
        for (String text : new String[] {"", " plain", " caf\u00e9", " \u4e16\ud83d\ude00"}) {
            list(new StringBuilder("planted").append(text).toString());
        }
        list(new StringBuilder("planted, and no string"));
        list(new String(new char[0]));
    }

    static void plantGraph(Node first, Random random) {
        int start = LISTED.size();
        plantValues(random);
        List<Node> nodes = new ArrayList<>(Arrays.asList(first));
        for (int i = 0; i < 40; i++) nodes.add(list(new Node()));
        for (int i = 0; i < 6; i++) list(i % 3 == 0 ? new Base() : new Leaf());
        list(new WeakReference<>(nodes.get(1)));
        list(new SoftReference<>(nodes.get(2)));
        list(new PhantomReference<>(nodes.get(3), new ReferenceQueue<>()));
        list(new Node[][] {list(new Node[] {null, first, first}), null, list(new Node[0])});
        for (Node node : nodes) {
            node.number = random.nextInt();
            node.next = nodes.get(random.nextInt(nodes.size()));
            node.other = LISTED.get(start + random.nextInt(LISTED.size() - start));
            ((Base) node).next = random.nextBoolean() ? node : null;
        }
        first.other = list(LISTED.subList(start, LISTED.size()).toArray());
        Node.first = first;
        Base.shared = nodes.get(4);
    }

    public static void main(String[] args) throws Exception {
        Loader loader = new Loader();
        ProtectionDomain domain = new ProtectionDomain(null, null);
        byte[] bytes = Files.readAllBytes(
                Paths.get(Planted.class.getResource("Planted$Loaded.class").toURI()));
        Class<?> loaded = loader.define(bytes, domain, new Object[] {"signer"});
        Object local = new Leaf();
        Object[] box = {new Leaf()};
        Thread holder = new Thread(() -> hold(local, box), "holder");
        Node first = new Node();

        Arrays.asList(Node.class, Base.class, Marked.class, Leaf.class, loaded, String.class, first,
                Class.class, holder, loader, local, domain, box[0], loaded.getConstructor().newInstance(),
                Marked.MARK).forEach(Planted::list);
        pin(list(new Leaf()));
        plantGraph(first, new Random(5));
        for (int i = 0; i < LISTED.size(); i++) {
            Object object = LISTED.get(i);
            list(object.getClass());
            if (object instanceof Class) {
                list(((Class<?>) object).getSuperclass());
                Arrays.asList(((Class<?>) object).getInterfaces()).forEach(Planted::list);
            }
        }
        ALL = LISTED.toArray();
        holder.setDaemon(true);
        holder.start();
        HOLDING.await();
        while (holder.getState() != Thread.State.TIMED_WAITING) Thread.yield();
        Dumps.dump(args[0], true);
        walk(ALL);
    }
}

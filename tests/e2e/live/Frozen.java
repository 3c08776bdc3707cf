import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * A JVM to read from its memory. It does the steps in its arguments, and then one for each line of
 * input, and answers "ok" to each. A variable that holds a Fruit is named after its class.
 */
public class Frozen {
    static final List<Object> KEPT = new ArrayList<>();
    static final AtomicLong PROGRESS = new AtomicLong();
    static volatile boolean staying;
    static volatile int waiting;
    static volatile Object sink;

    static class Fruit {
        final byte[] flesh = new byte[100];
    }

    static final class Apple extends Fruit {}

    static final class Pear extends Fruit {}

    static final class Plum extends Fruit {}

    static final class Fig extends Fruit {}

    static final class Basket {
        Fig fig;
    }

    static class Base {
        int shadowed = 1;
        Object inherited = "base";
        byte small = -3;
    }

    static final class Values extends Base {
        static boolean aBoolean = true;
        static char aChar = '\u20ac';
        static short aShort = -300;
        static float aFloat = 1.5f;
        static double aDouble = -2.25;
        static long aLong = Long.MIN_VALUE + 7;
        static Object nothing;
        int shadowed = 2;
        boolean z = true;
        char c = '\uffff';
        short s = Short.MIN_VALUE;
        float f = Float.NaN;
        double d = Math.PI;
        long j = 0x0102030405060708L;
        List<String> generic = List.of("latin", "\u03b3\u03b5\u03b9\u03ac");
        Object[] arrays = {
            new boolean[] {true, false}, new char[] {'a', '\u20ac'}, new short[] {-1, 2, 3},
            new int[] {-1, 1 << 30}, new float[] {0.5f}, new long[] {-1, 1L << 40},
            new double[] {1e300}, new byte[0], new Apple[2][3], new long[300_000], new Object[200_000]
        };
        Reference<Apple> soft = new SoftReference<>(new Apple());
        Reference<Object> weak = new WeakReference<>(generic);
        Supplier<Object> lambda = () -> generic;
        Class<?> primitive = int.class;

        Values() {
            ((long[]) arrays[9])[299_999] = 42;
            ((Object[]) arrays[10])[199_999] = new Pear();
        }
    }

    static final class Worker extends Thread {
        final Plum own = new Plum();

        Worker(String name, Runnable work) {
            super(work, name);
            setDaemon(true);
        }
    }

    public static final class Plugin implements Runnable {
        static final Map<Integer, int[]> STATE = new HashMap<>();

        @Override
        public void run() {
            for (int i = 0; i < 100; i++) STATE.put(i, new int[i]);
        }
    }

    static final class Loader extends URLClassLoader {
        Loader() {
            super(new URL[] {Frozen.class.getProtectionDomain().getCodeSource().getLocation()}, null);
        }
    }

    static Object loadPlugin() throws Exception {
        try (Loader loader = new Loader()) {
            Object plugin = loader.loadClass("Frozen$Plugin").getConstructor().newInstance();
            ((Runnable) plugin).run();
            return plugin;
        }
    }

    /** Tell the JVM not to inline it, or the first thread to stay deoptimizes its callers. */
    static void stay() {
        if (!staying) return;
        synchronized (Frozen.class) {
            waiting++;
        }
        while (true) LockSupport.park();
    }

    static int inner(long padding, Pear pear, double more) {
        Plum plum = new Plum();
        stay();
        return plum.flesh.length + pear.flesh.length + (int) (padding + more);
    }

    /** The slot of `fig` is used again for a number, and on one path only for a reference. */
    static int outer(int kind) throws Throwable {
        Apple apple = new Apple();
        {
            Fig fig = new Fig();
            sink = fig;
            sink = null;
        }
        long number = kind;
        switch (kind % 3) {
            case 0:
                number += (int) INNER.invokeExact(1L, new Pear(), 2.0);
                break;
            case 1:
                number += Frozen.class.getDeclaredMethod("inner", long.class, Pear.class, double.class)
                        .invoke(null, 1L, new Pear(), 2.0).hashCode();
                break;
            default:
                synchronized (apple) {
                    number += inner(1, new Pear(), 2);
                }
        }
        return apple.flesh.length + (int) number;
    }

    static final MethodHandle INNER;

    static {
        try {
            INNER = MethodHandles.lookup().findStatic(Frozen.class, "inner",
                    MethodType.methodType(int.class, long.class, Pear.class, double.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void run(int kind) {
        try {
            PROGRESS.addAndGet(outer(kind));
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** C2 never makes the basket, so only the frame holds its fig. */
    static int optimisedAway(Fig given) {
        Basket basket = new Basket();
        basket.fig = given;
        given = null;
        stay();
        return basket.fig.flesh.length;
    }

    /** A class that is being initialized has the JVM's own frames between those of Java. */
    static final class Initializing {
        static {
            Pear pear = new Pear();
            stay();
            sink = pear;
        }
    }

    static void startWaiting(int count, Runnable starter) {
        int wanted = waiting + count;
        staying = true;
        starter.run();
        while (waiting < wanted) Thread.yield();
        LockSupport.parkNanos(50_000_000);
        staying = false;
    }

    static ExecutorService virtualThreads() throws Exception {
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    /** Every link has its own number, its inverse, and as many cells as that modulo 7. */
    static final class Link {
        final long number, inverse;
        final long[] cells;
        final Link next;

        Link(long number, Link next) {
            this.number = number;
            this.inverse = ~number;
            this.cells = new long[(int) (number % 7)];
            this.next = next;
        }
    }

    static final AtomicReferenceArray<Link> CHAINS = new AtomicReferenceArray<>(2000);

    static void churn() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        Link chain = null;
        for (int i = 0; i < 5; i++) chain = new Link(random.nextLong(1, 1L << 40), chain);
        sink = new byte[random.nextInt(20_000)];
        CHAINS.set(random.nextInt(CHAINS.length()), chain);
        run(random.nextInt(3));
    }

    static void forEver(String name, java.util.concurrent.Callable<Object> work) {
        new Worker(name, () -> {
            try {
                while (true) work.call();
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        }).start();
    }

    static void spin() {
        long[] hoard = new long[1 << 20];
        for (long i = 0; ; i++) {
            hoard[(int) i & 1023] += i;
            if (i % 1024 == 0) PROGRESS.lazySet(i + hoard[5] % 2);
        }
    }

    static void step(String step) throws Exception {
        String[] words = step.split(":");
        int count = words.length > 1 ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
            case "values":
                KEPT.add(new Values());
                KEPT.add(loadPlugin());
                loadPlugin();
                break;
            case "apples":
                for (int i = 0; i < count; i++) KEPT.add(new Apple());
                break;
            case "warm":
                for (int i = 0; i < count; i++) run(i);
                break;
            case "warmBasket":
                for (int i = 0; i < count; i++) PROGRESS.addAndGet(optimisedAway(new Fig()));
                break;
            case "wait":
                startWaiting(4, () -> {
                    for (int i = 0; i < 3; i++) {
                        int kind = i;
                        new Worker("waiter-" + i, () -> run(kind)).start();
                    }
                    new Worker("initializer", Initializing::new).start();
                });
                break;
            case "basket":
                startWaiting(1, () -> new Worker("basket", () -> sink = optimisedAway(new Fig())).start());
                break;
            case "virtual":
            case "virtualForgotten":
                ExecutorService executor = virtualThreads();
                if (words[0].equals("virtual")) KEPT.add(executor);
                startWaiting(count, () -> {
                    for (int i = 0; i < count; i++) {
                        int kind = i % 2;
                        executor.execute(() -> run(kind));
                    }
                });
                break;
            case "churn":
                forEver("churner", () -> {
                    churn();
                    return null;
                });
                forEver("loader", () -> {
                    Thread.sleep(2);
                    return loadPlugin();
                });
                break;
            case "churnVirtual":
                ExecutorService busy = virtualThreads();
                for (int i = 0; i < count; i++) {
                    busy.execute(() -> {
                        Apple apple = new Apple();
                        while (apple.flesh.length > 0) {
                            churn();
                            synchronized (KEPT) {
                                churn();
                            }
                            Thread.yield();
                        }
                    });
                }
                break;
            case "spin":
                new Worker("spinner", Frozen::spin).start();
                while (PROGRESS.get() < (long) count << 20) Thread.sleep(1);
                break;
            case "dirty":
                byte[] pages = new byte[count << 20];
                forEver("dirtier", () -> {
                    for (int i = 0; i < pages.length; i += 4096) pages[i]++;
                    return PROGRESS.incrementAndGet();
                });
                break;
            case "progress":
                for (long from = PROGRESS.get(); PROGRESS.get() < from + count; ) Thread.sleep(1);
                break;
            case "collectForEver":
                forEver("collector", () -> {
                    System.gc();
                    Thread.sleep(1);
                    return null;
                });
                break;
            case "crash":
                Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
                field.setAccessible(true);
                Plum plum = new Plum();
                field.getType().getMethod("putAddress", long.class, long.class).invoke(field.get(null), 8L, 0L);
                sink = plum;
                break;
            default:
                throw new IllegalArgumentException(step);
        }
    }

    public static void main(String[] steps) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String step : steps) step(step);
        System.out.println("ok");
        for (String step; (step = input.readLine()) != null; System.out.println("ok")) step(step);
    }
}

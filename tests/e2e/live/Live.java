import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.Deflater;

/** Runs its arguments, and then each line of its input, as methods: NAME or NAME:NUMBER. */
public class Live {
    static final Map<Integer, byte[]> DRIP = new HashMap<>();
    static final AtomicLong PROGRESS = new AtomicLong();
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static volatile Object sink;
    static volatile boolean stay;

    static final class Job {
        final byte[] payload = new byte[1000];
    }

    static final class Apple {}

    static final class Pear {}

    static final class Plum {}

    public static void main(String[] arguments) throws Exception {
        for (String argument : arguments) {
            run(argument);
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ok");
        for (String line; (line = input.readLine()) != null; ) {
            run(line);
            System.out.println("ok");
        }
    }

    static void run(String command) throws Exception {
        String[] parts = (command + ":1").split(":");
        Live.class.getDeclaredMethod(parts[0], int.class).invoke(null, Integer.parseInt(parts[1]));
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    static void exit(int status) {
        System.exit(status);
    }

    static void collect(int times) throws Exception {
        for (int i = 0; i < times; i++) {
            System.gc();
            Thread.sleep(20);
        }
    }

    /** Returns once the busy threads have got further. */
    static void progress(int steps) throws Exception {
        for (long goal = PROGRESS.get() + steps; PROGRESS.get() < goal; ) {
            Thread.sleep(1);
        }
    }

    static void used(int unused) {
        System.out.println(Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
    }

    static void holdBacklog(int count, CountDownLatch ready) {
        long wide = count;
        {
            Pear earlier = new Pear();
            sink = earlier;
        }
        List<Job> backlog = new ArrayList<>();
        while (backlog.size() < wide) {
            backlog.add(new Job());
        }
        ready.countDown();
        await(NEVER);
        sink = backlog;
    }

    static void backlog(int count) {
        CountDownLatch ready = new CountDownLatch(1);
        start("backlog-worker", () -> holdBacklog(count, ready));
        await(ready);
    }

    static void virtual(int count) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        CountDownLatch ready = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            start.invoke(null, (Runnable) () -> holdBacklog(100, ready));
        }
        await(ready);
        start.invoke(null, (Runnable) Live::juggleForEver);
        progress(1000);
    }

    /** Each variable is named for the class of what it holds, and they share slots in turn. */
    static void juggle(Apple apple) {
        {
            Pear pear = new Pear();
            Plum plum = new Plum();
            dawdle(plum, pear);
            sink = pear;
        }
        Plum plum = new Plum();
        Pear pear = new Pear();
        dawdle(plum, pear);
        sink = apple;
    }

    static void dawdle(Plum plum, Pear pear) {
        do {
            PROGRESS.incrementAndGet();
        } while (stay);
        sink = plum;
        sink = pear;
    }

    static void juggleForEver() {
        for (int i = 0; ; i++) {
            juggle(new Apple());
            if (i % 256 == 0) {
                Thread.yield();
            }
        }
    }

    static void jugglers(int count) throws Exception {
        for (int i = 0; i < count; i++) {
            start("juggler", Live::juggleForEver);
        }
        progress(1000);
    }

    /** Keeps the jugglers in dawdle, which the compiler has seen loop. */
    static void stay(int on) throws Exception {
        stay = on != 0;
        progress(1000);
    }

    /** A thread that is nearly always inside a critical region of JNI. */
    static void deflate(int unused) throws Exception {
        byte[] bytes = new byte[1 << 20];
        new java.util.Random(1).nextBytes(bytes);
        start("deflater", () -> {
            for (Deflater deflater = new Deflater(); ; deflater.reset()) {
                deflater.setInput(bytes);
                deflater.finish();
                deflater.deflate(new byte[2 << 20]);
                PROGRESS.incrementAndGet();
            }
        });
        progress(1);
    }

    static void litter(int count) {
        for (int i = 0; i < count; i++) {
            sink = new Plum();
        }
        sink = null;
    }

    static void remember() {
        DRIP.put(DRIP.size(), new byte[1 << 12]);
    }

    static void churn() {
        sink = new long[1 << 10];
    }

    /** For each 4 KiB that it keeps, it drops 400. */
    static void drip(int count) throws Exception {
        for (int i = 0; i < count; i++) {
            remember();
            for (int j = 0; j < 50; j++) {
                churn();
            }
        }
        Thread.sleep(100);
        System.gc();
        Thread.sleep(100);
    }

    public static final class Guest implements Runnable {
        @Override
        public void run() {
            for (int i = 0; i < 200; i++) {
                sink = new byte[1 << 12];
            }
            sink = null;
        }
    }

    static void unload(int count) throws Exception {
        URL[] path = {Live.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < count; i++) {
            try (URLClassLoader loader = new URLClassLoader(path, null)) {
                ((Runnable) loader.loadClass("Live$Guest").getConstructor().newInstance()).run();
            }
            if (i % 10 == 9) {
                System.gc();
            }
        }
    }

    static void unloadForEver(int unused) {
        start("unloader", () -> {
            try {
                for (; ; PROGRESS.incrementAndGet()) {
                    unload(10);
                }
            } catch (Exception impossible) {
                throw new IllegalStateException(impossible);
            }
        });
    }

    static void leak(int count) {
        for (int i = 0; i < count; i++) {
            Natives.keep(new Job());
        }
    }

    static void leakAtTail(int count) {
        for (int i = 0; i < count; i++) {
            Natives.keep_last(new Apple());
        }
    }

    static void leakFromCpp(int count) {
        for (int i = 0; i < count; i++) {
            Natives.keepInCpp(new Pear());
        }
    }

    static void careful(int count) {
        for (int i = 0; i < count; i++) {
            Natives.borrow(new Job(), new int[i % 3], "text");
        }
    }

    static void carefulOnThreads(int count) throws Exception {
        CountDownLatch done = new CountDownLatch(4);
        for (int i = 0; i < 4; i++) {
            start("borrower-" + i, () -> {
                careful(count);
                done.countDown();
            });
        }
        await(done);
    }

    static void carefulForEver(int threads) {
        for (int i = 0; i < threads; i++) {
            start("borrower", () -> {
                for (; ; PROGRESS.incrementAndGet()) {
                    careful(10);
                    java.util.concurrent.locks.LockSupport.parkNanos(100000);
                }
            });
        }
    }

    static void pin(int count) {
        for (int i = 0; i < count; i++) {
            Natives.pin(new int[5], "text");
        }
    }

    static void share(int unused) {
        Natives.share(new Plum());
    }

    static void left(Plum plum) {
        Natives.share(plum);
    }

    static void right(Plum plum) {
        Natives.share(plum);
    }

    /** The same call, with the same object, at the same depth. */
    static void alternate(int count) {
        Plum plum = new Plum();
        for (int i = 0; i < count; i++) {
            left(plum);
            right(plum);
        }
    }

    static void deleteTwice(int count) {
        for (int i = 0; i < count; i++) {
            Natives.deleteTwice(new Apple());
        }
    }

    static void deleteStale(int unused) {
        System.out.println(Natives.deleteStale(new Apple(), new Pear()) ? "survived" : "lost");
    }

    static void pinner(int unused) {
        start("pinner", () -> Natives.followDepth(new int[5]));
    }

    static void depth(int depth) {
        Natives.goToDepth(depth);
    }

    static void throwAndRelease(int unused) {
        try {
            Natives.throwAndRelease(new IllegalStateException());
        } catch (IllegalStateException expected) {
            System.out.println("caught");
        }
    }

    static void hooked(int unused) {
        System.out.println(Natives.isHooked() ? "hooked" : "plain");
    }

    static void threads(int unused) {
        System.out.println(Thread.activeCount());
    }
}

final class Natives {
    static {
        System.loadLibrary("natives");
    }

    static native void keep(Object object);

    static native void keep_last(Object object);

    static native void keepInCpp(Object object);

    static native void borrow(Object object, int[] numbers, String text);

    static native void pin(int[] numbers, String text);

    static native void share(Object object);

    static native void deleteTwice(Object object);

    static native boolean deleteStale(Object first, Object second);

    static native void followDepth(int[] numbers);

    static native void goToDepth(int depth);

    static native void throwAndRelease(Throwable failure);

    static native boolean isHooked();
}

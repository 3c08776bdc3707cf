import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Fills the heap until the property `free` says how many bytes are left, and then allocates nothing.
 * It collects for each line of its input. Other properties start threads: `virtual` ones, and as
 * many again in an executor; `scoped` ones; and `deep` ones, whose frames each have an array that C2
 * optimises away.
 */
public class Brim {
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final int DEPTH = 3000;
    static Object[] ballast;

    static void rest(CountDownLatch ready) {
        Object parked = new Object();
        ready.countDown();
        try {
            NEVER.await();
        } catch (InterruptedException impossible) {
            System.out.println(parked);
        }
    }

    static long descend(int depth, Runnable bottom) {
        long[] replaced = new long[32];
        replaced[1] = depth;
        if (depth == 0) {
            bottom.run();
            return 0;
        }
        return descend(depth - 1, bottom) + replaced[1];
    }

    static void startVirtual(int count) throws Exception {
        CountDownLatch ready = new CountDownLatch(2 * count);
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ExecutorService executor =
                (ExecutorService)
                        Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Runnable work = () -> rest(ready);
        for (int i = 0; i < count; i++) {
            start.invoke(null, work);
            executor.execute(work);
        }
        ready.await();
    }

    /** A structured scope is in no registry: only its owner leads to it. */
    static void openScope(int count, CountDownLatch ready) {
        try {
            Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
            Object scope = type.getMethod("open").invoke(null);
            for (int i = 0; i < count; i++) {
                type.getMethod("fork", Runnable.class).invoke(scope, (Runnable) () -> rest(ready));
            }
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** For a platform thread, an unmounted virtual thread and a mounted one. */
    static void startScoped(int count) throws Exception {
        CountDownLatch ready = new CountDownLatch(3 * count + 1);
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        Runnable resting = () -> {
            openScope(count, ready);
            rest(ready);
        };
        Runnable spinning = () -> {
            openScope(count, ready);
            while (NEVER.getCount() > 0) {
                Thread.onSpinWait();
            }
        };
        start.invoke(null, resting);
        start.invoke(null, spinning);
        Thread owner = new Thread(() -> {
            openScope(count, ready);
            rest(new CountDownLatch(0));
        });
        owner.setDaemon(true);
        owner.start();
        ready.await();
    }

    static void startDeep(int count) throws Exception {
        CountDownLatch ready = new CountDownLatch(count);
        Runnable[] warming = {() -> {}, () -> {}, () -> {}};
        for (int i = 0; i < 30000; i++) {
            descend(3, warming[i % 3]);
        }
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(null, () -> descend(DEPTH, () -> rest(ready)), "deep", 1 << 24);
            thread.setDaemon(true);
            thread.start();
        }
        ready.await();
    }

    /** With `piece`, it adds a fixed number of large arrays, which leave G1's regions part empty. */
    static void fill(long free, int piece, int pieces) {
        Runtime runtime = Runtime.getRuntime();
        for (int i = 0; i < pieces; i++) {
            ballast = new Object[] {ballast, new byte[piece]};
        }
        while (pieces == 0) {
            System.gc();
            long left = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory() - free;
            if (left < 100000) {
                return;
            }
            for (long i = 0; i < left * 2 / 3 / 2100; i++) {
                ballast = new Object[] {ballast, new byte[2000]};
            }
        }
        System.gc();
    }

    public static void main(String[] arguments) throws Exception {
        byte[] ok = "ok\n".getBytes();
        FileOutputStream output = new FileOutputStream(FileDescriptor.out);
        FileInputStream input = new FileInputStream(FileDescriptor.in);
        output.write(ok, 0, 0);
        if (Integer.getInteger("virtual", 0) > 0) {
            startVirtual(Integer.getInteger("virtual"));
        }
        if (Integer.getInteger("scoped", 0) > 0) {
            startScoped(Integer.getInteger("scoped"));
        }
        fill(Long.getLong("free", 0), Integer.getInteger("piece", 0), Integer.getInteger("pieces", 0));
        if (Integer.getInteger("deep", 0) > 0) {
            startDeep(Integer.getInteger("deep"));
        }
        output.write(ok);
        for (int got; (got = input.read()) >= 0; ) {
            if (got == '\n') {
                System.gc();
                Thread.sleep(200);
                output.write(ok);
            }
        }
        ballast = null;
    }
}

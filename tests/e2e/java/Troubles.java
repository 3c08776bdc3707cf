import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

/** Troubles that a dump shows by itself. The arguments are the trouble and the dump's path. */
public class Troubles {
    static final List<Object> KEPT = new ArrayList<>();
    static final int CROWD = 1100;

    static class Row {
        final long[] cells = new long[20];
    }

    static class Gateway {
        final Semaphore permits = new Semaphore(0);
        final ReentrantLock lock = new ReentrantLock();
        final BlockingQueue<Object> replies = new LinkedBlockingQueue<>();
        final Object monitor = new Object();

        int call(String how) throws InterruptedException {
            byte[] payload = new byte[8000];
            if (how.equals("lock")) lock.lock();
            if (how.equals("queue")) replies.take();
            if (how.equals("monitor")) synchronized (monitor) { monitor.wait(); }
            permits.acquire(); // line: acquire
            return Arrays.hashCode(payload);
        }
    }

    static final Gateway GATEWAY = new Gateway();

    static void exhaust(String what) {
        while (what.equals("heap")) KEPT.add(new Row()); // line: heap
        if (what.equals("array")) KEPT.add(new byte[1_900_000_000]); // line: array
        while (what.equals("direct")) KEPT.add(ByteBuffer.allocateDirect(1 << 20)); // line: direct
        Class<?>[] types = {Runnable.class};
        while (what.equals("metaspace"))
            KEPT.add(Proxy.newProxyInstance(new ClassLoader() {}, types, (p, m, a) -> null)); // line: metaspace
    }

    static void crowd(ExecutorService pool, String how, int count) {
        for (int i = 0; i < count; i++) pool.submit(() -> GATEWAY.call(how));
    }

    static void settle(int count) throws InterruptedException {
        while (Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getState() == Thread.State.WAITING).count() < count)
            Thread.sleep(20);
    }

    static void litter() {
        for (int i = 0; i < 200_000; i++) KEPT.add(new Row());
        KEPT.clear();
    }

    public static void main(String[] args) throws Exception {
        HotSpotDiagnosticMXBean vm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        String trouble = args[0];
        switch (trouble) {
            case "heap": case "array": case "metaspace":
                Thread worker = new Thread(() -> exhaust(trouble), "worker-1");
                worker.setUncaughtExceptionHandler((thread, error) -> KEPT.clear());
                worker.start();
                worker.join();
                Runtime.getRuntime().halt(0);
            case "direct":
                try {
                    exhaust(trouble);
                } catch (OutOfMemoryError error) {
                    error.getStackTrace();
                    KEPT.add(error);
                }
                break;
            case "pools":
                for (int i = 0; i < 300; i++) Executors.newFixedThreadPool(1).submit(() -> 1).get();
                settle(300);
                break;
            case "one-pool":
                ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(300);
                settle(pool.prestartAllCoreThreads());
                break;
            case "semaphore": case "lock": case "queue": case "monitor":
                GATEWAY.lock.lock();
                crowd(Executors.newCachedThreadPool(), trouble, CROWD);
                settle(CROWD);
                break;
            case "virtual":
                Object virtual = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
                crowd((ExecutorService) virtual, trouble, 2 * CROWD);
                while (GATEWAY.permits.getQueueLength() < 2 * CROWD) Thread.sleep(20);
                Thread.sleep(200);
                break;
            case "class-value":
                ClassValue<Object> tables = new ClassValue<Object>() {
                    protected Object computeValue(Class<?> type) {
                        return new long[1 << 20];
                    }
                };
                for (Class<?> type : List.of(String.class, Long.class, Row.class)) tables.get(type);
                KEPT.add(tables);
                break;
            case "litter": case "collected":
                litter();
                break;
        }
        vm.dumpHeap(args[1], !trouble.equals("litter"));
        Runtime.getRuntime().halt(0);
    }
}

import android.app.Activity;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/** Plants one known cause, `leaky` or as its `healthy` twin, and dumps the heap. */
public class Causes {
    static final int MANY = 10_000;
    static boolean leaky;

    static final class Item {
        final byte[] payload = new byte[400];
    }

    public static void main(String[] args) throws Exception {
        leaky = args[1].equals("leaky");
        Causes.class.getDeclaredMethod(args[0]).invoke(null);
        Dumps.dump(args[2], true);
        Runtime.getRuntime().halt(0);
    }

    static List<Item> items(int count) {
        List<Item> items = new ArrayList<>();
        for (int i = 0; i < count; i++) items.add(new Item());
        return items;
    }

    static ExecutorService pool;

    /** Runs the task once on each of a pool's threads. */
    static void onEachThread(int threads, Runnable task) throws Exception {
        pool = Executors.newFixedThreadPool(threads);
        CyclicBarrier barrier = new CyclicBarrier(threads);
        List<Future<?>> done = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            done.add(pool.submit(() -> {
                task.run();
                return barrier.await();
            }));
        }
        for (Future<?> one : done) one.get();
    }

    static final ThreadLocal<List<Item>> HISTORY = new ThreadLocal<>();
    static final ThreadLocal<List<Item>> AUDIT = new ThreadLocal<>();
    static final ThreadLocal<byte[]> SCRATCH = new ThreadLocal<>();

    static void threadLocal() throws Exception {
        onEachThread(1, () -> {
            HISTORY.set(items(MANY));
            if (!leaky) HISTORY.remove();
        });
    }

    static void twoThreadLocals() throws Exception {
        onEachThread(20, () -> {
            HISTORY.set(items(MANY / 20));
            AUDIT.set(items(MANY / 40));
            if (!leaky) HISTORY.remove();
            if (!leaky) AUDIT.remove();
        });
    }

    static void threadLocalArrays() throws Exception {
        onEachThread(20, () -> {
            SCRATCH.set(new byte[200_000]);
            if (!leaky) SCRATCH.remove();
        });
    }

    static final class Formatter {
        final ThreadLocal<byte[]> buffer = new ThreadLocal<>();
    }

    static final List<Formatter> FORMATTERS = new ArrayList<>();

    static void threadLocalEach() {
        for (int i = 0; i < 100; i++) {
            Formatter formatter = new Formatter();
            formatter.buffer.set(new byte[40_000]);
            if (!leaky) formatter.buffer.remove();
            FORMATTERS.add(formatter);
        }
    }

    static final class Task implements Runnable {
        final Item item = new Item();

        @Override
        public void run() {}
    }

    static final class Mailer {
        ExecutorService outbox;
    }

    /** Deep enough that a worker thread is the shorter way to the executor. */
    static final Map<String, Map<String, Mailer>> SERVICES = new HashMap<>();

    static void flood(ExecutorService executor) throws Exception {
        CountDownLatch stalled = new CountDownLatch(1);
        Semaphore gate = new Semaphore(leaky ? 0 : 1);
        executor.execute(() -> {
            stalled.countDown();
            gate.acquireUninterruptibly();
        });
        stalled.await();
        for (int i = 0; i < MANY; i++) executor.execute(new Task());
        if (leaky) return;
        executor.shutdown();
        executor.awaitTermination(1, TimeUnit.MINUTES);
    }

    static void floodMailer(ExecutorService executor) throws Exception {
        Mailer mailer = new Mailer();
        mailer.outbox = executor;
        SERVICES.put("mail", new HashMap<>(Collections.singletonMap("smtp", mailer)));
        flood(executor);
    }

    static void executor() throws Exception {
        floodMailer(Executors.newFixedThreadPool(1));
    }

    static void singleExecutor() throws Exception {
        floodMailer(Executors.newSingleThreadExecutor());
    }

    static void scheduler() throws Exception {
        floodMailer(Executors.newScheduledThreadPool(1));
    }

    static void forkJoin() throws Exception {
        floodMailer(new ForkJoinPool(1));
    }

    static void lostExecutor() throws Exception {
        flood(Executors.newFixedThreadPool(1));
    }

    static final class Bus {
        final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    }

    static final Bus BUS = new Bus();

    static void listeners() {
        for (int i = 0; i < 2000; i++) {
            List<Item> screen = items(5);
            Runnable listener = screen::clear;
            BUS.listeners.add(listener);
            if (!leaky) BUS.listeners.remove(listener);
        }
    }

    static final class Owner {}

    static final class Details {
        Object owner;
        final Item item = new Item();
    }

    static final Map<Owner, Details> DETAILS = Collections.synchronizedMap(new WeakHashMap<>());
    static final List<Owner> OWNERS = new ArrayList<>();

    /** The twin is as big, but its keys are in use and its values refer to them weakly. */
    static void weakMap() {
        for (int i = 0; i < MANY; i++) {
            Owner owner = new Owner();
            Details details = new Details();
            details.owner = leaky ? owner : new WeakReference<>(owner);
            if (!leaky) OWNERS.add(owner);
            DETAILS.put(owner, details);
        }
    }

    /** Loaded afresh by each loader. */
    public static final class Plugin {
        static final byte[] TABLE = new byte[2_000_000];
    }

    static final class PluginLoader extends URLClassLoader {
        PluginLoader() {
            super(new URL[] {Causes.class.getProtectionDomain().getCodeSource().getLocation()}, null);
        }

        Object instantiate() throws Exception {
            return loadClass("Causes$Plugin").getConstructor().newInstance();
        }
    }

    static final List<Object> REGISTRY = new ArrayList<>();
    static final List<PluginLoader> LOADERS = new ArrayList<>();
    static final ThreadLocal<Object> CURRENT = new ThreadLocal<>();
    static Object lastPlugin;

    /** The twin has as many plugins, and means to: it keeps their loaders. */
    static void reloaded() throws Exception {
        for (int i = 0; i < 3; i++) {
            PluginLoader loader = new PluginLoader();
            REGISTRY.add(loader.instantiate());
            if (!leaky || i == 2) LOADERS.add(loader);
        }
    }

    static void closedLoader() throws Exception {
        PluginLoader loader = new PluginLoader();
        CURRENT.set(loader.instantiate());
        lastPlugin = CURRENT.get().getClass();
        if (leaky) loader.close();
        else LOADERS.add(loader);
    }

    static void orphanedLoader() throws Exception {
        Object plugin = new PluginLoader().instantiate();
        if (leaky) REGISTRY.add(plugin);
        else lastPlugin = plugin;
    }

    static final class Handle {
        static final AtomicInteger FINALIZED = new AtomicInteger();
        final Item item = new Item();

        @Override
        protected void finalize() throws InterruptedException {
            FINALIZED.incrementAndGet();
            if (leaky) Thread.sleep(Long.MAX_VALUE);
        }
    }

    /** The twin's handles are finalized promptly, or are still in use. */
    static void finalizers() throws Exception {
        for (int i = 0; i < MANY; i++) new Handle();
        while (Handle.FINALIZED.get() < (leaky ? 1 : MANY)) System.gc();
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        while (leaky && memory.getObjectPendingFinalizationCount() < MANY - 1) System.gc();
        for (int i = 0; !leaky && i < MANY; i++) REGISTRY.add(new Handle());
    }

    static final class Channel {
        ByteBuffer inbox;
    }

    static final List<Channel> CHANNELS = new ArrayList<>();
    static final List<ByteBuffer> SPARES = new ArrayList<>();
    static final List<ByteBuffer> SLICES = new ArrayList<>();

    static void directBuffers() {
        for (int i = 0; i < 40; i++) {
            Channel channel = new Channel();
            channel.inbox = ByteBuffer.allocateDirect(1 << 20);
            CHANNELS.add(channel);
            if (!leaky) channel.inbox = null;
        }
        for (int i = 0; i < (leaky ? 12 : 1); i++) SPARES.add(ByteBuffer.allocateDirect(1 << 20));
        for (int i = 0; i < 100; i++) SLICES.add(SPARES.get(0).slice());
    }

    static final class Screen extends Activity {
        final List<Item> views = items(10);
    }

    static Activity lastScreen;

    static void activity() {
        lastScreen = new Screen();
        if (leaky) lastScreen.finish();
        new Screen().finish();
    }

    static final class Catalog {
        final Map<Integer, Item> byNumber = new HashMap<>();
        final List<Item> inOrder = new ArrayList<>();
    }

    static final Catalog CATALOG = new Catalog();
    static Object first;
    static Object second;

    static final class Elsewhere {
        static Object third;
    }

    static void sharedItems() {
        for (Item item : items(MANY)) {
            CATALOG.byNumber.put(CATALOG.byNumber.size(), item);
            if (leaky) CATALOG.inOrder.add(item);
        }
    }

    static void sharedList() {
        first = items(MANY);
        if (leaky) Elsewhere.third = Collections.singletonList(second = first);
    }
}

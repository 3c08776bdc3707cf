import android.app.Activity;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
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

    static ScheduledThreadPoolExecutor timeouts;
    static Timer timer;

    static void awaitStall(Thread thread) {
        while (thread.getState() == Thread.State.RUNNABLE) Thread.yield();
    }

    /** A tenth are still wanted. The twin's executor drops the others. */
    static void cancelledTasks() {
        timeouts = new ScheduledThreadPoolExecutor(1);
        timeouts.setRemoveOnCancelPolicy(!leaky);
        for (int i = 0; i < 5 * MANY; i++) {
            Future<?> timeout = timeouts.schedule(() -> {}, 1, TimeUnit.HOURS);
            if (i % 10 != 0 || !leaky) timeout.cancel(false);
        }
    }

    static final class Reminder extends TimerTask {
        final Item item = new Item();

        @Override
        public void run() {}
    }

    /** The first is due soonest, and keeps the timer's thread from seeing the cancelled ones. */
    static void cancelledTimerTasks() {
        timer = new Timer();
        timer.schedule(new Reminder(), 1_000_000);
        for (int i = 1; i < MANY; i++) {
            Reminder reminder = new Reminder();
            timer.schedule(reminder, 2_000_000);
            reminder.cancel();
        }
        if (!leaky) timer.purge();
    }

    static void tasksForLater() {
        timeouts = new ScheduledThreadPoolExecutor(1);
        for (int i = 0; i < MANY; i++) timeouts.schedule(new Task(), 1, TimeUnit.HOURS);
        if (!leaky) timeouts.shutdownNow();
    }

    static void stuckTimer() throws Exception {
        CountDownLatch begun = new CountDownLatch(1);
        timer = new Timer();
        timer.schedule(new TimerTask() {
            @Override
            public void run() {
                begun.countDown();
                new Semaphore(leaky ? 0 : 1).acquireUninterruptibly();
            }
        }, 0);
        begun.await();
        for (int i = 0; i < MANY; i++) timer.schedule(new Reminder(), 0);
        if (!leaky) timer.cancel();
    }

    static final class Shipper {
        final BlockingQueue<Item> outgoing = new LinkedBlockingQueue<>();
        final Semaphore link = new Semaphore(0);
        long sent;

        void ship() {
            for (; ; ) send(outgoing.poll());
        }

        void send(Item item) {
            link.acquireUninterruptibly();
            sent += item.payload.length;
        }

        void produce() {
            Item item = new Item();
            outgoing.add(item);
            send(item);
        }
    }

    static Shipper shipper;

    /** In the twin the queue is as long, but the thread that is held up is one that adds to it. */
    static void stalledConsumer() {
        shipper = new Shipper();
        shipper.outgoing.addAll(items(MANY));
        Thread thread = new Thread(leaky ? shipper::ship : shipper::produce);
        thread.start();
        awaitStall(thread);
    }

    static final Queue<Item> INBOX = new ConcurrentLinkedQueue<>();

    static void handle(Item item) {
        new Semaphore(0).acquireUninterruptibly();
        item.payload[0]++;
    }

    /** The twin's thread is held up with an item too, but with one that it was given. */
    static void staticQueue() {
        INBOX.addAll(items(MANY));
        Item own = new Item();
        Thread thread = new Thread(new FutureTask<>(() -> handle(leaky ? INBOX.poll() : own), 0));
        thread.start();
        awaitStall(thread);
    }

    static final CompletableFuture<Void> STOPPED = new CompletableFuture<>();
    static final Map<Integer, CompletableFuture<Item>> CALLS = new HashMap<>();

    static void futureWithCallbacks() {
        for (int i = 0; i < MANY; i++) STOPPED.thenRun(new Task());
        if (!leaky) STOPPED.complete(null);
    }

    /** The twin is a cache of results. */
    static void unansweredCalls() {
        for (int i = 0; i < MANY; i++) {
            CompletableFuture<Item> reply = new CompletableFuture<>();
            if (leaky) reply.thenRun(new Task());
            else reply.complete(new Item());
            CALLS.put(i, reply);
        }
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

    /** The twin has a list of that name too, but its few listeners are in use and merely large. */
    static void manyListeners() {
        int count = leaky ? 100 : 4;
        for (int i = 0; i < count; i++) BUS.listeners.add(items(MANY / count)::clear);
    }

    static final class Owner {}

    static final class Details {
        Object owner;
        final Item item = new Item();
    }

    static final Map<Owner, Details> DETAILS = Collections.synchronizedMap(new WeakHashMap<>());
    static final List<Owner> OWNERS = new ArrayList<>();

    private static void dropStaleDetails() {
        while (!DETAILS.isEmpty()) System.gc();
    }

    static void weakMap() {
        for (int i = 0; i < MANY; i++) {
            Owner owner = new Owner();
            Details details = new Details();
            details.owner = leaky ? owner : new WeakReference<>(owner);
            DETAILS.put(owner, details);
        }
        if (!leaky) dropStaleDetails();
    }

    static void heldKeys() {
        for (int i = 0; i < MANY; i++) OWNERS.add(new Owner());
        for (Owner owner : OWNERS) DETAILS.put(owner, new Details());
        if (leaky) return;
        OWNERS.clear();
        dropStaleDetails();
    }

    static void staleEntries() {
        heldKeys();
        OWNERS.clear();
    }

    /** A weak map of the program's own, in the way that libraries build theirs. */
    static final class WeakKey extends WeakReference<Owner> {
        final int hash;

        WeakKey(Owner owner) {
            super(owner);
            hash = owner.hashCode();
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }

    static final Map<WeakKey, Details> SIDE_TABLE = new LinkedHashMap<>();

    static final class Page {
        final Item item = new Item();
        final Owner owner = new Owner();
        final Map<Owner, Object> notes = new WeakHashMap<>(2);
    }

    static final List<Page> PAGES = new ArrayList<>();

    /** The twin has as many weak keys, but they are not why it is large. */
    static void ownWeakMap() {
        for (int i = 0; i < MANY; i++) {
            Page page = new Page();
            page.notes.put(page.owner, "");
            Details details = new Details();
            details.owner = page.owner;
            if (leaky) SIDE_TABLE.put(new WeakKey(page.owner), details);
            else PAGES.add(page);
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

    public static final class Rule00000 {}

    /** Defines copies of that class, under other numbers. */
    static final class RuleLoader extends ClassLoader {
        static String original;

        Class<?> compile(int number) throws Exception {
            if (original == null) {
                byte[] file = Causes.class.getResourceAsStream("Causes$Rule00000.class").readAllBytes();
                original = new String(file, StandardCharsets.ISO_8859_1);
            }
            String renamed = original.replace("Rule00000", String.format("Rule%05d", number));
            byte[] copy = renamed.getBytes(StandardCharsets.ISO_8859_1);
            return defineClass(null, copy, 0, copy.length);
        }
    }

    static final List<Object> RULES = new LinkedList<>();
    static final RuleLoader RULE_LOADER = new RuleLoader();

    /** The twin compiles as many rules with one loader. */
    static void loaderPerRule() throws Exception {
        for (int i = 1; i <= 600; i++) RULES.add((leaky ? new RuleLoader() : RULE_LOADER).compile(i));
    }

    static void classPerRule() throws Exception {
        for (int i = 1; i <= (leaky ? 2500 : 100); i++) RULE_LOADER.compile(i);
    }

    /** These are held as loaders, so none is stale. */
    static void keptLoaders() throws Exception {
        for (int i = 1; i <= (leaky ? 3000 : 10); i++) {
            RuleLoader loader = new RuleLoader();
            loader.compile(i);
            RULES.add(loader);
        }
    }

    /** As many as the property `loaders` says, pinned by an array and by a long chain. */
    static void manyLoaders() throws Exception {
        for (int i = 0; i < Integer.getInteger("loaders", 1000); i++) {
            Object rule = new RuleLoader().compile(1).getConstructor().newInstance();
            (i % 2 == 0 ? REGISTRY : RULES).add(rule);
        }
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

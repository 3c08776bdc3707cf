import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;

/** Does the steps in its arguments and then those on its input, and says ok after each. */
public class Service {
    static class Work {
        static int leaf(int n) {
            return n + 1;
        }

        static int pair(int n) {
            return leaf(n) + leaf(n);
        }

        static void hop() throws InterruptedException {
            leaf(0);
            Thread.sleep(1);
            leaf(1);
            Thread.yield();
        }

        static void doze() throws InterruptedException {
            Thread.sleep(50);
        }

        static void slowly() throws InterruptedException {
            doze();
            doze();
        }

        static int overflow(int depth) {
            synchronized (Work.class) {
                return overflow(depth + 1) + 1;
            }
        }

        static int descend(int depth) {
            return depth == 0 ? leaf(0) : descend(depth - 1);
        }

        static void serve() throws InterruptedException {
            while (handle())
                leaf(0);
        }

        static boolean handle() throws InterruptedException {
            GATE.put(true);
            return GATE.take();
        }

        static native void elsewhere();
    }

    /** Its superclass is not traced, calls back, and may throw. */
    static class Listing extends ArrayList<Object> {
        Listing(int capacity) {
            super(capacity);
        }

        Listing(Listing other) {
            super(other);
        }

        @Override
        public Object[] toArray() {
            return new Object[0];
        }
    }

    static class Cache {
        static long hits;
        Object entries;

        void put(Object value) {
            entries = value;
            hits++;
        }
    }

    static class SmallCache extends Cache {}

    static class Hiding extends Cache {
        Object entries;
    }

    static class Stranger {
        Object entries;
    }

    static class LateStranger extends Stranger {}

    static class Clients {
        static Object use() {
            new Cache().put("first");
            SmallCache small = new SmallCache();
            for (int i = 0; i < 3; i++)
                small.entries = new int[i];
            Hiding hiding = new Hiding();
            hiding.entries = "hidden";
            ((Cache) hiding).entries = "\u001b[2J";
            new Stranger().entries = "strange";
            SmallCache.hits += 5;
            return small.entries;
        }
    }

    static class Bystander {
        static void use() {
            new LateStranger().entries = "late";
        }
    }

    public static class Plugin {
        public static int run() {
            return 7;
        }
    }

    /** It has no parent. A strict one lets through only the class that a plugin needs. */
    static class Loader extends ClassLoader {
        final boolean strict;

        Loader(boolean strict) {
            super(null);
            this.strict = strict;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (strict && !name.equals("java.lang.Object"))
                throw new ClassNotFoundException(name);
            return super.loadClass(name, resolve);
        }

        Object run() throws Exception {
            byte[] bytes = new byte[4096];
            try (InputStream in = Service.class.getResourceAsStream("Service$Plugin.class")) {
                return defineClass(null, bytes, 0, in.read(bytes)).getMethod("run").invoke(null);
            }
        }
    }

    static final SynchronousQueue<Boolean> GATE = new SynchronousQueue<>();
    static final List<Thread> THREADS = new ArrayList<>();
    static volatile boolean spinning;

    interface Task {
        void run() throws Exception;
    }

    static void start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name);
        thread.setDaemon(true);
        THREADS.add(thread);
        thread.start();
    }

    static void join() throws InterruptedException {
        spinning = false;
        while (!THREADS.isEmpty())
            THREADS.remove(0).join();
    }

    static void pairs(int count) {
        for (int i = 0; i < count; i++)
            Work.pair(i);
    }

    static void virtual(int count) throws Exception {
        Method make = Executors.class.getMethod("newVirtualThreadPerTaskExecutor");
        ExecutorService executor = (ExecutorService) make.invoke(null);
        for (int i = 0; i < count; i++)
            executor.submit(() -> {
                Work.hop();
                Work.hop();
                return null;
            });
        executor.shutdown();
        executor.awaitTermination(1, TimeUnit.MINUTES);
    }

    static void step(String name, int count) throws Exception {
        switch (name) {
            case "pairs": pairs(count); break;
            case "threads":
                for (int i = 0; i < 4; i++)
                    start("worker-" + i, () -> pairs(count));
                join();
                break;
            case "spin":
                spinning = true;
                for (int i = 0; i < count; i++)
                    start("spinner", () -> {
                        while (spinning) {
                            pairs(100);
                            Clients.use();
                            Thread.sleep(1);
                        }
                    });
                break;
            case "join": join(); break;
            case "virtual": virtual(count); break;
            case "slowly": Work.slowly(); break;
            case "descend": Work.descend(count); break;
            case "overflow":
                try {
                    Work.overflow(0);
                } catch (StackOverflowError e) {
                    Work.leaf(0);
                }
                break;
            case "listings":
                try {
                    new Listing(-1);
                } catch (IllegalArgumentException e) {
                    new Listing(new Listing(1));
                }
                break;
            case "serve": start("server", Work::serve); GATE.take(); break;
            case "request": GATE.put(true); GATE.take(); break;
            case "finish": GATE.put(false); join(); break;
            case "use": Clients.use(); break;
            case "bystand": Bystander.use(); break;
            case "plugin": System.out.println(new Loader(count != 0).run()); break;
            case "halt": new ProcessBuilder("sh", "-c", "kill -9 $PPID").start().waitFor(); break;
            default: throw new IllegalArgumentException(name);
        }
    }

    static void step(String words) throws Exception {
        String[] parts = words.split(":");
        step(parts[0], parts.length > 1 ? Integer.parseInt(parts[1]) : 0);
    }

    public static void main(String[] steps) throws Exception {
        for (String words : steps)
            step(words);
        System.out.println("ok");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String words; (words = in.readLine()) != null; System.out.println("ok"))
            step(words);
    }
}

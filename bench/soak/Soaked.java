import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.function.LongUnaryOperator;

/** Answers a seed with a digest of a round of work, and "pools" with two sizes in KiB. */
public class Soaked {
    static final byte[][] SURVIVORS = new byte[256][];

    /** Long enough for the labels to use up a trace's room for strings during the warm-up. */
    static final String PREAMBLE = String.format("%-90s", "work");

    static native int borrow(Object object, int[] numbers, String text);

    static class Work {
        String label;
        long total;

        Work(int seed) {
            if (seed % 7 == 0)
                throw new IllegalArgumentException("a multiple of seven");
            label = PREAMBLE + seed;
        }

        static long descend(int depth) {
            return depth < 2 ? depth : descend(depth - 1) + descend(depth - 2);
        }

        static long step(int seed) {
            try {
                Work work = new Work(seed);
                switch (seed % 3) {
                    case 0: work.total += descend(6); break;
                    case 1: work.total += borrow(work, new int[] {seed, 1}, work.label); break;
                    default: work.total += work.label.hashCode();
                }
                return work.total;
            } catch (IllegalArgumentException refusal) {
                return refusal.getMessage().length();
            }
        }

        static long steps(long seed) {
            Random random = new Random(seed);
            List<byte[]> passing = new ArrayList<>();
            long digest = 0;
            for (int i = 0; i < 100; i++) {
                passing.add(new byte[random.nextInt(1 << 15)]);
                digest = 31 * digest + step(random.nextInt(1 << 30));
            }
            SURVIVORS[random.nextInt(SURVIVORS.length)] = passing.get(0);
            return digest;
        }
    }

    public static class Plugin implements LongUnaryOperator {
        @Override
        public long applyAsLong(long seed) {
            return new long[1 << 12].length ^ seed;
        }
    }

    static long runPlugin(long seed) throws Exception {
        URL[] path = {Soaked.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Object plugin = loader.loadClass("Soaked$Plugin").getConstructor().newInstance();
            return ((LongUnaryOperator) plugin).applyAsLong(seed);
        }
    }

    /** Each has a thread and a class loader that end with it. */
    static long round(long seed) throws Exception {
        FutureTask<Long> task = new FutureTask<>(() -> Work.steps(~seed));
        Thread thread = new Thread(task, "worker");
        thread.start();
        long digest = Work.steps(seed) + runPlugin(seed) + task.get();
        thread.join();
        return digest;
    }

    /** The metaspace in use, and all that HotSpot has committed for classes and compiled code. */
    static String pools() {
        System.gc();
        long metaspace = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans())
            if (pool.getName().equals("Metaspace"))
                metaspace = pool.getUsage().getUsed();
        long all = ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getCommitted();
        return metaspace / 1024 + " " + all / 1024;
    }

    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("soaked");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; )
            System.out.println(line.equals("pools") ? pools() : round(Long.parseLong(line)));
    }
}

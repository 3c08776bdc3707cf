import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.function.IntUnaryOperator;

/** Prints the nanoseconds a step of one of three loops, or of each that standard input names. */
public class Calls {
    /** The class that is traced and watched. */
    static class Chosen {
        static int count;

        static int work(int n) {
            return n * 31 + 7;
        }

        static void touch() {
            count++;
        }
    }

    /** Its field has the watched one's name. */
    static class Other {
        int count;
    }

    static int sink;

    /** Reads the processor's counter, and does nothing else. */
    static native void stamp();

    static int chosen(int steps) {
        int n = sink;
        for (int i = 0; i < steps; i++)
            n = Chosen.work(n) & 0xfff;
        return n;
    }

    static int bare(int steps) {
        int n = sink;
        for (int i = 0; i < steps; i++) {
            stamp();
            n = n * 31 + 7 & 0xfff;
            stamp();
        }
        return n;
    }

    static int unrelated(int steps) {
        HashMap<Integer, Other> others = new HashMap<>();
        for (int i = 0; i < steps; i++)
            others.computeIfAbsent(i * 31 & 0x7f, key -> new Other()).count++;
        return others.size();
    }

    /** The best of the rounds of a second, each of at least 20 ms. */
    static double time(String name) {
        IntUnaryOperator loop =
            name.equals("chosen") ? Calls::chosen : name.equals("bare") ? Calls::bare : Calls::unrelated;
        double best = Double.MAX_VALUE;
        int steps = 1000;
        for (long end = System.nanoTime() + 1_000_000_000; System.nanoTime() < end; ) {
            Chosen.touch();
            long start = System.nanoTime();
            sink = loop.applyAsInt(steps);
            long took = System.nanoTime() - start;
            if (took < 20_000_000)
                steps *= 2;
            else
                best = Math.min(best, (double) took / steps);
        }
        return best;
    }

    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("calls");
        if (arguments.length > 0) {
            System.out.println(time(arguments[0]));
            return;
        }
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; )
            System.out.println(time(line));
    }
}

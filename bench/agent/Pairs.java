/** Prints the microseconds that a global reference to a new object takes, 16 frames deep. */
public class Pairs {
    static final int PAIRS = 1_000_000;

    static native void pair(Object object);

    static double time(int depth) {
        if (depth < 14) {
            return time(depth + 1);
        }
        long start = System.nanoTime();
        for (int i = 0; i < PAIRS; i++) {
            pair(new int[1]);
        }
        return (System.nanoTime() - start) / 1e3 / PAIRS;
    }

    public static void main(String[] arguments) {
        System.loadLibrary("pairs");
        time(1);
        System.out.println(time(1));
    }
}

/** Drops a gigabyte a second for ten seconds, half of it in arrays so large that all are sampled. */
public class Churn {
    static volatile Object sink;

    public static void main(String[] arguments) throws Exception {
        long start = System.nanoTime();
        for (long round = 1; round <= 5000; round++) {
            sink = new byte[1 << 20];
            for (int i = 0; i < 1 << 12; i++) {
                sink = new byte[240];
            }
            while (System.nanoTime() - start < round * 2_000_000) {
                Thread.sleep(1);
            }
        }
        System.out.println((System.nanoTime() - start) / 1e9);
    }
}

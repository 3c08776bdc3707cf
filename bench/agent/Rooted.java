import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Rooted MILLIONS THREADS: collects, beside so many objects, and threads of 200 roots each. */
public class Rooted {
    static Object[] kept;
    static volatile Object sink;

    static void descend(int depth, Object own, CountDownLatch ready) {
        if (depth == 0) {
            ready.countDown();
            while (true) {
                LockSupport.park();
            }
        }
        descend(depth - 1, new Object(), ready);
        sink = own;
        sink = ready;
    }

    public static void main(String[] arguments) throws Exception {
        kept = new Object[Integer.parseInt(arguments[0]) * 1_000_000];
        java.util.Arrays.setAll(kept, i -> new Object());
        CountDownLatch ready = new CountDownLatch(Integer.parseInt(arguments[1]));
        for (long i = ready.getCount(); i > 0; i--) {
            Thread thread = new Thread(() -> descend(99, new Object(), ready));
            thread.setDaemon(true);
            thread.start();
        }
        ready.await();
        for (int i = 0; i < 9; i++) {
            System.gc();
            Thread.sleep(200);
        }
    }
}

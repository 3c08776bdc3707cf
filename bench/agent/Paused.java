import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.atomic.AtomicLong;

/** Makes HeapShapes' heap. For each line of input, prints the longest pause since the last. */
public class Paused {
    public static void main(String[] arguments) throws Exception {
        HeapShapes.main(arguments);
        AtomicLong longest = new AtomicLong();
        Thread watcher = new Thread(() -> {
            for (long last = System.nanoTime(); ; ) {
                java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
                long now = System.nanoTime();
                longest.accumulateAndGet(now - last, Math::max);
                last = now;
            }
        });
        watcher.setDaemon(true);
        watcher.start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            Thread.sleep(10);
            System.out.println("paused " + longest.getAndSet(0) / 1e9);
        }
    }
}

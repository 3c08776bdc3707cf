import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.Deflater;

/** Pins two arrays at once, again and again, while virtual threads come and go in a small heap. */
public class Deflating {
    static void yieldAtDepth(int depth) {
        if (depth > 0)
            yieldAtDepth(depth - 1);
        else
            Thread.yield();
    }

    static void deflateForEver() {
        Deflater deflater = new Deflater(1);
        byte[] input = new byte[64];
        byte[] output = new byte[256];
        while (true) {
            deflater.setInput(input);
            deflater.deflate(output);
        }
    }

    public static void main(String[] words) throws Exception {
        Thread pinner = new Thread(Deflating::deflateForEver);
        pinner.setDaemon(true);
        pinner.start();
        ExecutorService threads =
            (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int round = 0; round < 1000; round++)
            threads.invokeAll(java.util.Collections.nCopies(50, Executors.callable(() -> yieldAtDepth(500))));
        System.out.println("done");
    }
}

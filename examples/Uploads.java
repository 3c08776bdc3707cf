import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/** Has a small heap and a large process: each upload keeps a direct buffer. It runs until killed. */
public class Uploads {
    static final Map<Integer, Upload> IN_PROGRESS = new HashMap<>();

    static final class Upload {
        final ByteBuffer body = ByteBuffer.allocateDirect(256 * 1024);
    }

    public static void main(String[] args) throws InterruptedException {
        for (int id = 0; id < 800; id++) IN_PROGRESS.put(id, new Upload());
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}

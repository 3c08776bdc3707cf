import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** A heap whose lists, names and values are too long for a page. Its argument is how many orders. */
public class Desk {
    static final Map<String, Object> CACHE = new HashMap<>();
    static final Map<Integer, Order> BY_ID = new HashMap<>();
    static final Queue<Order> BY_TIME = new ArrayDeque<>();
    static final Queue<String> SESSIONS = new ConcurrentLinkedQueue<>();
    static final Queue<Object> JOBS = new ConcurrentLinkedQueue<>();
    static final Map<String, String> NOTES = new HashMap<>();
    static final List<ByteBuffer> BUFFERS = new ArrayList<>();
    static final List<Clerk> CLERKS = new ArrayList<>();
    static final Archive ARCHIVE = new Archive();
    static final byte[] GREETING = "GET /orders HTTP/1.1".getBytes();
    static Object nested = new byte[1 << 20];

    record Order(byte[] body) {}

    record SessionFactory(String name) {}

    record Clerk(SessionFactory factory) {}

    static final class Archive {
        final Map<Integer, byte[]> scans = new HashMap<>();
    }

    static void descend(int depth, CountDownLatch ready) {
        if (depth > 0) {
            descend(depth - 1, ready);
            return;
        }
        ready.countDown();
        while (true) LockSupport.park();
    }

    static void note(int depth) {
        if (depth > 0) note(depth - 1);
        else nested = null;
        try {
            Integer.parseInt("none");
        } catch (NumberFormatException expected) {
            // Counted in a trace.
        }
    }

    public static void main(String[] arguments) throws Exception {
        while (arguments[0].equals("outOfMemory")) CACHE.put("page-" + CACHE.size(), new byte[10_000]);
        for (int i = 0; i < 2000; i++) CACHE.put("page-" + i, new byte[10_000]);
        CACHE.put("poster", new byte[50_000]);
        for (int i = 0; i < 800; i++) ARCHIVE.scans.put(i, new byte[10_000]);
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            Order order = new Order(new byte[1000]);
            BY_ID.put(i, order);
            BY_TIME.add(order);
        }
        for (int i = 0; i < 12_345; i++) SESSIONS.add("visitor-session-" + i);
        // Too many, and too mixed, to be counted unasked.
        for (int i = 0; i < 270_000; i++) JOBS.add(i % 2 == 0 ? "job" : NOTES);
        JOBS.add("the last job");
        for (int i = 0; i < 12; i++) BUFFERS.add(ByteBuffer.allocateDirect(1 << 20));
        SessionFactory factory = new SessionFactory("two  spaces,   three");
        for (int i = 0; i < 30; i++) CLERKS.add(new Clerk(factory));
        factory = null;
        NOTES.put("key-".repeat(70) + "end", "value-".repeat(1000) + "end");
        for (int i = 0; i < 50; i++) nested = new Object[] {nested};
        CountDownLatch ready = new CountDownLatch(60);
        for (int i = 0; i < 60; i++) {
            int depth = 20 + i;
            Thread thread = new Thread(() -> descend(depth, ready), "clerk-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        ready.await();
        if (arguments[1].equals("watch")) note(20);
        else Dumps.dump(arguments[1], true);
    }
}

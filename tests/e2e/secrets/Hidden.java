import java.util.*;

/** Puts a secret in each place that a live JVM has for one, beside a leak, and waits for a line. */
public class Hidden {
    static final long NUMBER = Long.parseLong(System.getenv("NUMBER"));
    static final List<byte[]> CACHE = new ArrayList<>();
    static final Map<Object, Object> BY_KEY = new HashMap<>();
    static final List<Object> COPIES = new ArrayList<>();
    static String token;
    static long card;

    static String secret(String place) {
        return System.getenv("STEM").concat(place);
    }

    static String echo(String text) {
        return text;
    }

    static void work() {
        String text = secret("local");
        Long boxed = NUMBER + 1;
        byte[] held = new byte[2 << 20];
        token = secret("watched");
        card = NUMBER + 2;
        echo(secret("returned"));
        try {
            throw new IllegalStateException(secret("message"));
        } catch (IllegalStateException expected) {
            System.out.println("ready");
        }
        new Scanner(System.in).hasNextLine();
        Collections.addAll(COPIES, text, boxed, held);
    }

    public static void main(String[] args) {
        for (int i = 0; i < 1500; i++) CACHE.add(new byte[4000]);
        for (int i = 0; i < 3000; i++) COPIES.add(secret("copied"));
        BY_KEY.put(secret("key"), new byte[2 << 20]);
        BY_KEY.put(NUMBER, new byte[1 << 20]);
        new Thread(Hidden::work, secret("thread")).start();
    }
}

import java.math.BigDecimal;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

/** Uses collections in the ways that a watch must tell apart, once for each line of its input. */
public class Adding {
    static final Map<String, byte[]> CACHE = new ConcurrentHashMap<>();
    static BigDecimal total = BigDecimal.ONE;
    static int next;
    final List<Object> log = new ArrayList<>();

    static void put() {
        CACHE.put(next % 2 == 0 ? "even" + next++ : "odd" + next++ + 1L, new byte[100_000]);
    }

    static void compute() {
        CACHE.computeIfAbsent("computed", key -> new byte[1]);
    }

    static Map<String, byte[]> getCache() {
        return CACHE;
    }

    static void putThroughGetter() {
        getCache().put("got", new byte[1]);
    }

    static int look() {
        int found = CACHE.containsKey("x") || CACHE.get("y") != null ? 1 : 0;
        for (String key : CACHE.keySet()) found++;
        synchronized (CACHE) {
            CACHE.remove("z");
        }
        return found + CACHE.size() + total.add(BigDecimal.TEN).intValue();
    }

    /** One collection is read while another waits on the stack for its argument. */
    void logSize() {
        log.add(CACHE.size());
    }

    public static void main(String[] arguments) throws Exception {
        Adding adding = new Adding();
        for (int i = 0; i < 100; i++) put();
        System.out.println("ok");
        Scanner input = new Scanner(System.in);
        while (input.hasNextLine()) {
            input.nextLine();
            round(adding);
            System.out.println("ok");
        }
    }

    static void round(Adding adding) {
        for (int i = 0; i < 3; i++) put();
        compute();
        putThroughGetter();
        look();
        adding.logSize();
    }
}

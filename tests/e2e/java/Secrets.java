import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** Puts a secret in each place that a dump has for one, beside a leak, and dumps all the heap. */
public class Secrets {
    static long staticLong = 0x5ec2e7a001020304L;
    static double staticDouble = 8675309.123456;
    static final List<Object> HELD = new ArrayList<>();
    static final Queue<Account> QUEUE = new LinkedBlockingQueue<>();

    /** Its fields have the names of those that stay in the JDK's classes. */
    static class Account {
        int size = 0x5ec2e701;
        int count = 0x5ec2e702;
        long capacity = 0x5ec2e7a005060708L;
        double balance = 31415926.535897;
        float rate = 27182.818f;
        final byte[] payload = new byte[400];
    }

    static class Ledger extends ArrayList<Object> {
        long pin = 0x5ec2e7a0090a0b0cL;
    }

    static String planted(String place) {
        return new StringBuilder("hush-").append(place).toString();
    }

    static String neverCalled() {
        return "hush-unused-literal";
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 5000; i++) QUEUE.add(new Account());
        LongAdder adder = new LongAdder();
        adder.add(0x5ec2e7a00d0e0f10L);
        Collections.addAll(HELD, "hush-literal", planted("latin"), planted("wide") + '\u20ac',
                planted("chars").toCharArray(), planted("bytes").getBytes("UTF-8"),
                new StringBuilder(planted("builder")), new Ledger(), adder,
                new AtomicInteger(0x5ec2e703), 0x5ec2e704, new long[] {0x5ec2e7a011121314L},
                new HashSet<>(Arrays.asList(planted("key"))),
                new ConcurrentHashMap<>(Collections.singletonMap(planted("key"), 1)),
                ByteBuffer.allocate(1 << 20).put(planted("buffer").getBytes("UTF-8")));
        System.setProperty("password", planted("property"));
        Thread.currentThread().setName("named-thread");
        planted("garbage");
        Dumps.dump(args[0], false);
    }
}

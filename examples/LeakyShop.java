import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A shop with two leaks, for `make demo`. It dumps its heap to the file that it is given. */
public class LeakyShop {
    /** The first leak: sessions are added and never expire. */
    static final Map<String, Session> SESSIONS = new HashMap<>();

    static final class Session {
        final List<String> basket = new ArrayList<>();
        final byte[] avatar = new byte[300];
    }

    static final class Receipt {
        final byte[] pdf = new byte[1000];
    }

    public static void main(String[] args) throws Exception {
        // The second leak: receipts wait here for a printer that never comes.
        List<Receipt> unprinted = new ArrayList<>();
        for (int customer = 0; customer < 100_000; customer++) {
            Session session = new Session();
            session.basket.add("article-" + customer % 977);
            SESSIONS.put("customer-" + customer, session);
            if (customer % 5 == 0) unprinted.add(new Receipt());
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[0], true);
        System.out.println("Dumped the heap with " + unprinted.size() + " receipts unprinted.\n");
    }
}

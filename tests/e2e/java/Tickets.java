import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;

/** A heap to explore in a browser. js/tickets.js and python/tickets.py have the same tickets. */
public class Tickets {
    static final List<Ticket> TICKETS = new ArrayList<>();
    static final int[] TRIPLES = new int[2_000_000];
    static final Map<Integer, Ticket> HASHED = new HashMap<>();
    static final Map<Integer, Ticket> LINKED = new LinkedHashMap<>();
    static final List<Ticket> LIST = new LinkedList<>();
    static final Object OWNER = new Object();

    static final class Ticket {
        final long serial = Long.MAX_VALUE;
        final Object owner = OWNER;
        String title;
        byte[] body;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            Ticket ticket = new Ticket();
            ticket.title = new StringBuilder("</script><img src=x>SEC").append("RET-").append(i).toString();
            ticket.body = new byte[2000 + i % 3000];
            TICKETS.add(ticket);
        }
        for (int i = 0; i < 5000; i++) {
            HASHED.put(i * 7919, null);
            LINKED.put(-i, null);
            LIST.add(i % 1000 == 0 ? new Ticket() : null);
        }
        java.util.Arrays.setAll(TRIPLES, i -> i * 3);
        String secret = TICKETS.get(0).title;
        Dumps.dump(arguments[1], true);
        System.out.println(secret.length());
    }
}

import java.io.IOException;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import javax.servlet.http.*;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** A Jetty server. Each part of a request's path does one thing: see shops.py. */
public class Shop extends AbstractHandler {
    static final int BOUND = 1400;

    static class Visit {
        final long number = NEXT.incrementAndGet();
    }

    static final AtomicLong NEXT = new AtomicLong();
    static final List<Visit> visits = Collections.synchronizedList(new ArrayList<>());
    static final StringBuffer trail = new StringBuffer();
    static final Map<String, Visit> memo = new ConcurrentHashMap<>();
    static final Map<Object, String> notes = Collections.synchronizedMap(new WeakHashMap<>());
    static final Map<String, String> recent =
        Collections.synchronizedMap(new LinkedHashMap<String, String>() {
            @Override
            protected boolean removeEldestEntry(Map.Entry<String, String> eldest) {
                return size() > BOUND;
            }
        });

    @Override
    public void handle(String path, Request base, HttpServletRequest request,
                       HttpServletResponse response) throws IOException {
        Visit visit = new Visit();
        Random random = ThreadLocalRandom.current();
        if (path.contains("leak"))
            visits.add(visit);
        if (path.contains("cache"))
            recent.put("page " + visit.number, visit.number + "x".repeat(random.nextInt(400)));
        if (path.contains("memo"))
            memo.putIfAbsent("item " + random.nextInt(BOUND), visit);
        if (path.contains("numbers"))
            trail.append('x').append(visit.number);
        if (path.contains("runtime"))
            System.setProperty("visit." + visit.number, "seen");
        if (path.contains("weak"))
            notes.put(visit, "note " + visit.number);
        response.getWriter().println("visit " + visit.number);
        base.setHandled(true);
    }

    public static void main(String[] arguments) throws Exception {
        Server server = new Server();
        ServerConnector connector = new ServerConnector(server);
        connector.setHost("127.0.0.1");
        server.addConnector(connector);
        server.setHandler(new Shop());
        server.start();
        System.out.println("Listening at: http://127.0.0.1:" + connector.getLocalPort());
    }
}

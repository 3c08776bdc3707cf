import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A web service with a big, bounded cache and a small leak. It listens on this machine only, on
 * $PORT or else 8080. With -Dmended=true it does not leak.
 */
public class Service {
    static final Map<String, byte[]> PAGES = new LinkedHashMap<>();
    static final List<Visit> VISITS = new ArrayList<>();

    static final class Visit {
        final String path;
        final long time = System.currentTimeMillis();

        Visit(String path) {
            this.path = path;
        }
    }

    static void serve(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        PAGES.computeIfAbsent(path, unused -> new byte[100_000]);
        if (PAGES.size() > 300) PAGES.remove(PAGES.keySet().iterator().next());
        countVisit(path);
        exchange.sendResponseHeaders(204, -1);
        exchange.close();
    }

    static void countVisit(String path) {
        VISITS.add(new Visit(path));
        if (Boolean.getBoolean("mended") && VISITS.size() > 100) VISITS.remove(0);
    }

    public static void main(String[] args) throws IOException {
        int port = Integer.parseInt(System.getenv().getOrDefault("PORT", "8080"));
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        server.createContext("/", Service::serve);
        server.start();
    }
}

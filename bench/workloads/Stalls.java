import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;

/**
 * A program with a thread that wakes every 0.2 ms. For each line of input it prints the longest that
 * this thread has waited since the last, in nanoseconds, and the heap in use.
 *
 * <pre>java Stalls service MILLIONS | server SESSIONS | virtual THREADS</pre>
 */
public class Stalls {
    static final AtomicLong LONGEST = new AtomicLong();
    static Object kept;

    static void daemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    public static class Shop extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            List<String> viewed = new ArrayList<>();
            for (int i = 0; i < 300; i++) viewed.add("/product/" + (1_000_000_000_000L + i));
            if (request.getQueryString() != null) request.getSession().setAttribute("viewed", viewed);
            response.setIntHeader("Viewed", viewed.size());
        }
    }

    static void get(int port, String path) {
        URI uri = URI.create("http://127.0.0.1:" + port + path);
        try (InputStream body = uri.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            body.readAllBytes();
        } catch (java.io.IOException e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    /** Jetty with many sessions, and a client that asks again as soon as it is answered. */
    static void server(int sessions) throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        ServletContextHandler context = new ServletContextHandler(ServletContextHandler.SESSIONS);
        context.addServlet(Shop.class, "/");
        server.setHandler(context);
        server.start();
        int port = server.getURI().getPort();
        for (int i = 0; i < sessions; i++) get(port, "/?keep");
        daemon(() -> {
            while (true) get(port, "/");
        });
    }

    static void virtual(int threads) throws Exception {
        ExecutorService executor =
                (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        CountDownLatch started = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            executor.execute(() -> {
                byte[] request = new byte[1000];
                started.countDown();
                while (request.length > 0) LockSupport.park();
            });
        }
        started.await();
        kept = executor;
    }

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[1]);
        switch (args[0]) {
            case "service" -> HeapShapes.service(count * 1_000_000);
            case "server" -> server(count);
            default -> virtual(count);
        }
        daemon(() -> {
            for (long last = System.nanoTime(); ; ) {
                LockSupport.parkNanos(200_000);
                long now = System.nanoTime();
                LONGEST.accumulateAndGet(now - last, Math::max);
                last = now;
            }
        });
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        Runtime runtime = Runtime.getRuntime();
        while (input.readLine() != null) {
            System.out.println(LONGEST.getAndSet(0) + " " + (runtime.totalMemory() - runtime.freeMemory()));
        }
        System.exit(0);
    }
}

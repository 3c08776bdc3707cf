package com.acme;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.*;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLongArray;
import javax.servlet.*;
import javax.servlet.http.*;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;

/** Jetty under load. A filter keeps a histogram for each path, and paths have ids in them. */
public class JettyMetrics {
    static boolean healthy;

    static class Latency {
        final AtomicLongArray buckets = new AtomicLongArray(640);
    }

    public static class MetricsFilter extends HttpFilter {
        final Map<String, Latency> byRoute = new ConcurrentSkipListMap<>();

        @Override
        protected void doFilter(
                HttpServletRequest request, HttpServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            long start = System.nanoTime();
            String route = healthy ? request.getServletPath() : request.getRequestURI();
            Latency latency = byRoute.computeIfAbsent(route, key -> new Latency());
            chain.doFilter(request, response);
            latency.buckets.incrementAndGet(Long.numberOfLeadingZeros(System.nanoTime() - start));
        }
    }

    public static class Orders extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            response.getWriter().println("order " + request.getPathInfo());
        }
    }

    static int next;

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        var context = new ServletContextHandler();
        context.addServlet(Orders.class, "/orders/*");
        context.addFilter(MetricsFilter.class, "/*", EnumSet.of(DispatcherType.REQUEST));
        server.setHandler(context);
        server.setStopAtShutdown(true);
        server.start();
        int port = server.getURI().getPort();
        Rounds.run(() -> Load.get(port, 6000, i -> "/orders/" + next++));
    }
}

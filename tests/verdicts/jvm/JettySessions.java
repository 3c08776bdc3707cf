package com.acme;

import java.net.InetSocketAddress;
import java.util.*;
import javax.servlet.http.*;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;

/** Clients without cookies get a new session for each request, and sessions never expire. */
public class JettySessions {
    static boolean healthy;

    static class Cart {
        final List<String> viewed = new ArrayList<>();
    }

    public static class Shop extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
            Cart cart = new Cart();
            for (int i = 0; i < 100; i++) cart.viewed.add("/product/" + (1_000_000_000_000L + i));
            HttpSession session = request.getSession();
            session.setAttribute("cart", cart);
            session.setAttribute("user", "user" + System.nanoTime() + "@example.com");
            if (healthy) session.invalidate();
        }
    }

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        var context = new ServletContextHandler(ServletContextHandler.SESSIONS);
        context.addServlet(Shop.class, "/");
        server.setHandler(context);
        server.start();
        int port = server.getURI().getPort();
        Rounds.run(() -> Load.get(port, 8000, i -> "/"));
    }
}

package com.acme;

import jakarta.servlet.http.*;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat under load. A servlet remembers each reply in case of a retry, and forgets none. */
public class TomcatReplies {
    static boolean healthy;

    record Receipt(String key, byte[] body) {}

    public static class PaymentServlet extends HttpServlet {
        final Map<String, Receipt> replies = new ConcurrentHashMap<>();

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            request.getSession().setAttribute("step", "paying");
            if (healthy && replies.size() > 100) replies.clear();
            Receipt receipt = replies.computeIfAbsent(
                    request.getParameter("key"), key -> new Receipt(key, new byte[6000]));
            request.getSession().invalidate();
            response.getOutputStream().write(receipt.body);
        }
    }

    static int next;

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        String base = Files.createTempDirectory("tomcat").toString();
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(base);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", base);
        Tomcat.addServlet(context, "payments", PaymentServlet.class.getName());
        context.addServletMappingDecoded("/pay", "payments");
        tomcat.start();
        int port = tomcat.getConnector().getLocalPort();
        Rounds.run(() -> Load.get(port, 6000, i -> "/pay?key=" + next++));
    }
}

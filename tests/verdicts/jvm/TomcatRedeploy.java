package com.acme;

import jakarta.servlet.http.*;
import java.io.*;
import java.nio.file.*;
import java.util.logging.*;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/**
 * Tomcat redeploys a web application that adds a handler to a logger of the server's and never
 * removes it. Each handler keeps its deployment's class loader, and so that loader's static fields.
 */
public class TomcatRedeploy {
    static final Logger AUDIT = Logger.getLogger("audit");

    // Tomcat's loader defines these three anew for each deployment.
    public static class Catalog {
        static final byte[][] IMAGES = new byte[400][10_000];
    }

    public static class AuditHandler extends StreamHandler {}

    public static class ShopServlet extends HttpServlet {
        final Handler handler = new AuditHandler();

        @Override
        public void init() {
            Logger.getLogger("audit").addHandler(handler);
        }

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            response.getOutputStream().write(Catalog.IMAGES[0]);
        }

        @Override
        public void destroy() {
            if (Boolean.getBoolean("healthy")) Logger.getLogger("audit").removeHandler(handler);
        }
    }

    public static void main(String[] args) throws Exception {
        System.setProperty("healthy", String.valueOf(args.length > 0));
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(Files.createTempDirectory("tomcat").toString());
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getHost();
        tomcat.start();
        String application = writeApplication().toString();
        int port = tomcat.getConnector().getLocalPort();
        Rounds.run(() -> {
            for (int deployment = 0; deployment < 12; deployment++) {
                Context context = tomcat.addContext("", application);
                Tomcat.addServlet(context, "shop", "com.acme.TomcatRedeploy$ShopServlet");
                context.addServletMappingDecoded("/", "shop");
                Load.get(port, 50, i -> "/");
                tomcat.getHost().removeChild(context);
            }
        });
    }

    static Path writeApplication() throws IOException {
        Path root = Files.createTempDirectory("shop");
        Path classes = Files.createDirectories(root.resolve("WEB-INF/classes/com/acme"));
        for (String name : new String[] {"Catalog", "AuditHandler", "ShopServlet"}) {
            String file = "TomcatRedeploy$" + name + ".class";
            try (InputStream bytes = TomcatRedeploy.class.getResourceAsStream(file)) {
                Files.copy(bytes, classes.resolve(file));
            }
        }
        return root;
    }
}

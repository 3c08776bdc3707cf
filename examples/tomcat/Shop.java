package shop;

import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import javax.management.NotificationEmitter;

/** A web application that cannot be unloaded. */
@WebServlet("/")
public class Shop extends HttpServlet {
    static final Map<Integer, String> CATALOG = new HashMap<>();

    @Override
    public void init() {
        for (int i = 0; i < 50_000; i++) CATALOG.put(i, "article number " + i);
        NotificationEmitter memory = (NotificationEmitter) ManagementFactory.getMemoryMXBean();
        memory.addNotificationListener((notification, handback) -> CATALOG.clear(), null, null);
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        response.getWriter().println(System.identityHashCode(CATALOG));
    }
}

import java.lang.management.*;
import java.nio.file.*;
import java.util.*;

/** Prints what the running JVM knows of its memory outside the heap, as `name value` lines. */
final class Figures {
    static void print(String name, long value) {
        System.out.println(name + " " + value);
    }

    static long bufferPool() {
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class))
            if (pool.getName().equals("direct")) return pool.getTotalCapacity();
        throw new IllegalStateException();
    }

    /** A line of the process's status, such as RssAnon. */
    static long status(String key) throws Exception {
        for (String line : Files.readAllLines(Paths.get("/proc/self/status")))
            if (line.startsWith(key + ":")) return 1024 * Long.parseLong(line.split("\\s+")[1]);
        throw new IllegalStateException();
    }

    static void dump(String path) throws Exception {
        ManagementFactory.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class)
                .dumpHeap(path, true);
    }
}

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import javax.management.ObjectName;

/** Has the JVM describe its own heap. The test programs are written for Java 8 and later. */
final class Dumps {
    static void dump(String path, boolean live) throws Exception {
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(path, live);
    }

    /** Writes what `jcmd PID GC.class_histogram` would print. */
    static void histogram(String path) throws Exception {
        Object text = ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), "gcClassHistogram",
                new Object[] {new String[0]}, new String[] {String[].class.getName()});
        Files.write(Paths.get(path), ((String) text).getBytes(StandardCharsets.UTF_8));
    }
}

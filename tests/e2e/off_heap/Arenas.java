import java.lang.foreign.*;
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.regex.*;
import javax.management.ObjectName;

/** Arenas of each kind, open and closed, as Native Memory Tracking counts them. */
public class Arenas {
    static final List<Object> OPEN = new ArrayList<>();
    static final List<Object> CLOSED = new ArrayList<>();

    static long tracked() throws Exception {
        Object text = ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), "vmNativeMemory",
                new Object[] {new String[] {"scale=b"}}, new String[] {String[].class.getName()});
        Matcher other = Pattern.compile("Other \\(reserved=(\\d+)").matcher((String) text);
        return other.find() ? Long.parseLong(other.group(1)) : 0;
    }

    public static void main(String[] args) throws Exception {
        long before = tracked();
        for (Arena arena : List.of(Arena.ofConfined(), Arena.ofShared(), Arena.ofAuto())) {
            OPEN.add(arena);
            for (int i = 1; i <= 4; i++) OPEN.add(arena.allocate(i << 20).asByteBuffer());
        }
        for (Arena arena : List.of(Arena.ofConfined(), Arena.ofShared())) {
            CLOSED.addAll(List.of(arena, arena.allocate(5 << 20).asByteBuffer()));
            arena.close();
        }
        Figures.print("arenas", tracked() - before);
        Figures.dump(args[0]);
    }
}

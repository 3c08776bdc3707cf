import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.source.util.JavacTask;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** A real application's heap, javac's once it has checked a whole JDK: Compiling SRC.ZIP OUT.hprof */
public class Compiling {
    public static void main(String[] arguments) throws Exception {
        Path root = FileSystems.newFileSystem(Path.of(arguments[0])).getPath("/");
        List<Path> sources = Files.walk(root)
                .filter(path -> path.toString().endsWith(".java"))
                .toList();
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
        for (Path module : Files.list(root).toList()) {
            files.setLocationForModule(
                    javax.tools.StandardLocation.MODULE_SOURCE_PATH,
                    module.getFileName().toString(),
                    List.of(module));
        }
        files.setLocationFromPaths(
                javax.tools.StandardLocation.CLASS_OUTPUT,
                List.of(Path.of(arguments[1]).toAbsolutePath().getParent()));
        JavacTask task = (JavacTask) compiler.getTask(
                null, files, problem -> {}, List.of("-proc:none"), null,
                files.getJavaFileObjectsFromPaths(sources));
        Object trees = task.parse();
        task.analyze();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(arguments[1], true);
        Reference.reachabilityFence(trees);
        Reference.reachabilityFence(task);
    }
}

import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** Has the JVM load and verify every class of the modules that are named, and runs none. */
public class LinkAll {
    public static void main(String[] modules) throws Exception {
        int linked = 0;
        for (String module : modules) {
            Path root = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules", module);
            for (Object path : Files.walk(root).toArray()) {
                String file = root.relativize((Path) path).toString();
                if (!file.endsWith(".class") || file.equals("module-info.class"))
                    continue;
                String name = file.substring(0, file.length() - 6).replace('/', '.');
                Class.forName(name, false, LinkAll.class.getClassLoader()).getDeclaredConstructors();
                linked++;
            }
        }
        System.out.println(linked);
    }
}

import java.io.ByteArrayOutputStream;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** A heap to investigate: joint owners, text in many forms, maps of every key, leaked loaders. */
public class Incident {
    static class Visitor {
        final byte[] avatar = new byte[1000];
        List<String> history = new ArrayList<>();
    }

    public static class Plugin {
        static final byte[] STATE = new byte[100_000];
    }

    static class Settings {
        static int level = 3;
    }

    static Map<String, Visitor> online = new ConcurrentHashMap<>();
    static List<Visitor> members = new ArrayList<>();
    static byte[] picture = new byte[200_000];
    static SoftReference<byte[]> thumbnail = new SoftReference<>(picture);
    static ByteBuffer direct = ByteBuffer.allocateDirect(3 << 20);
    static Map<String, Object> texts = new HashMap<>();
    static List<String> many = new ArrayList<>();
    static Map<Object, Object> mixed = new LinkedHashMap<>();
    static Map<String, byte[]> sized = new TreeMap<>();
    static Map<String, Object> views = new HashMap<>();
    static List<Object> plugins = new ArrayList<>();
    static List<byte[]> twice = new LinkedList<>(Collections.nCopies(2, new byte[5000]));
    static int[] numbers = {1, -2, 0x01020304};

    /** Made of parts, so that no constant has the text. */
    static String needle() {
        return new StringBuilder("eldeen-QZ").reverse().toString();
    }

    static void addTexts() throws Exception {
        String needle = needle();
        texts.put("latin", "caf\u00e9 ".concat(needle));
        texts.put("wide", "\u4e16\u754c \ud83d\ude00 ".concat(needle));
        texts.put("builder", new StringBuilder("built ").append(needle));
        texts.put("chars", "chars ".concat(needle).toCharArray());
        texts.put("utf8", "na\u00efve\n".concat(needle).getBytes(StandardCharsets.UTF_8));
        texts.put("utf16", "units ".concat(needle).getBytes(StandardCharsets.UTF_16LE));
        texts.put("buffer", ByteBuffer.allocate(300_000).put(new byte[131_070]).put(needle.getBytes()));
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        stream.write("GET /".concat(needle).getBytes());
        texts.put("stream", stream);
        texts.put("other case", needle.toUpperCase(Locale.ROOT));
        byte[] binary = new byte[70];
        for (int i = 0; i < binary.length; i++) binary[i] = (byte) (i * 37);
        texts.put("binary", binary);
        for (int i = 0; i < 5000; i++) many.add("QZ".toLowerCase(Locale.ROOT) + "-row-" + i);
    }

    static void addMaps() {
        mixed.put(42, "by number");
        mixed.put("42", "by string");
        mixed.put(7L, "by long");
        mixed.put(TimeUnit.DAYS, "by constant");
        mixed.put(null, "by null");
        mixed.put("size", "not the field");
        mixed.put("a.b [c]", "by punctuation");
        for (int i = 0; i < 30; i++) sized.put("k" + i, new byte[1000 * (i * 7 % 30)]);
        views.put("sublist", many.subList(10, 13));
        views.put("keys", mixed.keySet());
        views.put("values", sized.values());
        views.put("head", ((TreeMap<String, byte[]>) sized).headMap("k11"));
        views.put("fixed", Collections.unmodifiableMap(sized));
    }

    static void leakLoaders() throws Exception {
        URL[] path = {Incident.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < 3; i++) {
            URLClassLoader loader = new URLClassLoader(path, null);
            plugins.add(loader.loadClass("Incident$Plugin").getConstructor().newInstance());
            if (i < 2) loader.close();
        }
    }

    static void addVisitors() {
        for (int i = 0; i < 2000; i++) {
            Visitor visitor = new Visitor();
            visitor.history.add("/page/" + i);
            online.put("user" + i, visitor);
            members.add(visitor);
        }
    }

    public static void main(String[] arguments) throws Exception {
        ManagementFactory.getRuntimeMXBean().getInputArguments();
        Settings.level++;
        addVisitors();
        addTexts();
        addMaps();
        leakLoaders();
        Dumps.dump(arguments[0], true);
    }
}

import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.*;

/** `Growth METHOD OUT` takes a step and dumps its heap three times: to OUT.1.hprof, OUT.2.hprof, OUT. */
public class Growth {
    static final int DRIPS = 2000;

    static final class Entry {
        final byte[] data = new byte[1000];
    }

    static final class Drip {
        final long[] data = new long[4];
    }

    static final class Session {
        final List<Object> cart = new ArrayList<>();
        final List<Object> history = new ArrayList<>();
    }

    static final class Link {
        final byte[] data = new byte[100];
        Link next;
    }

    static final class Branch {
        final byte[] data = new byte[100];
        Branch left, right;

        Branch(int depth) {
            if (depth > 0) {
                left = new Branch(depth - 1);
                right = new Branch(depth - 1);
            }
        }
    }

    static final class Service {
        final List<Object> log = new LinkedList<>();
    }

    public static class Plugin {
        static final byte[] TABLE = new byte[300_000];
    }

    static final Map<Integer, Entry> CACHE = new HashMap<>();
    static final Set<Object> SEEN = new HashSet<>();
    static final List<Object> ALSO = new ArrayList<>();
    static final List<Object> BURST = new ArrayList<>();
    static final Map<Integer, Session> SESSIONS = new ConcurrentHashMap<>();
    static final ThreadLocal<List<Object>> CONTEXT = ThreadLocal.withInitial(ArrayList::new);
    static final StringBuilder TEXT = new StringBuilder();
    static Link head;
    static Branch tree;
    static Service service;
    static String out;

    static void fill(Collection<Object> collection, int count) {
        for (int i = 0; i < count; i++) collection.add(new Drip());
    }

    static void renewCache(int step, int entries) {
        CACHE.clear();
        for (int i = 0; i < entries; i++) CACHE.put(step * 1_000_000 + i, new Entry());
    }

    static void dump(int step) throws Exception {
        Dumps.dump(step == 3 ? out : out + "." + step + ".hprof", true);
    }

    static void healthy(int step) {
        renewCache(step, 5000);
    }

    /** 400 KB in all, beside 50 MB. */
    static void drip(int step) {
        renewCache(step, 48_000);
        fill(SEEN, DRIPS);
    }

    static void burst(int step) {
        fill(SEEN, DRIPS);
        BURST.clear();
        fill(BURST, new int[] {0, 1000, 60_000, 40_000}[step]);
    }

    static void moreSessions(int step) {
        for (int i = 0; i < 3000; i++) {
            Session session = new Session();
            fill(session.history, 1 + i % 7);
            SESSIONS.put(SESSIONS.size(), session);
        }
    }

    static void longerSessions(int step) {
        for (int i = 0; i < 3000; i++) {
            if (step == 1) SESSIONS.put(i, new Session());
            if (step == 1) fill(SESSIONS.get(i).cart, 10);
            fill(SESSIONS.get(i).history, 2);
        }
    }

    static void chain(int step) {
        for (int i = 0; i < 3000; i++) {
            Link link = new Link();
            link.next = head;
            head = link;
        }
    }

    static void branches(int step) {
        tree = new Branch(10 + step);
    }

    static void shared(int step) {
        fill(ALSO, DRIPS);
        SEEN.addAll(ALSO);
    }

    static void lateService(int step) {
        if (step == 2) service = new Service();
        if (step >= 2) fill(service.log, DRIPS);
    }

    static void text(int step) {
        TEXT.append(new char[300_000]).trimToSize();
    }

    static void threadLocal(int step) {
        fill(CONTEXT.get(), DRIPS);
    }

    static void reloaded(int step) throws Exception {
        URL[] path = {Growth.class.getProtectionDomain().getCodeSource().getLocation()};
        ALSO.add(new URLClassLoader(path, null).loadClass("Growth$Plugin").newInstance());
    }

    /** Each step has the same objects, of classes with new names. */
    static void generated(int step) {
        ClassLoader loader = new URLClassLoader(new URL[0]);
        ALSO.clear();
        for (int i = 0; i < 5000; i++)
            ALSO.add(Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (p, m, a) -> 0));
    }

    static void local() throws Exception {
        List<Object> backlog = new ArrayList<>();
        for (int step = 1; step <= 3; step++) {
            fill(backlog, DRIPS);
            dump(step);
        }
        ALSO.add(backlog.size());
    }

    static List<Object> load() throws Exception {
        List<Object> rows = new ArrayList<>();
        fill(rows, 20_000);
        dump(1);
        return rows;
    }

    static int process(List<Object> rows) throws Exception {
        dump(2);
        dump(3);
        return rows.size();
    }

    public static void main(String[] arguments) throws Exception {
        out = arguments[1];
        if (arguments[0].equals("local")) local();
        else if (arguments[0].equals("moved")) process(load());
        else
            for (int step = 1; step <= 3; step++) {
                Growth.class.getDeclaredMethod(arguments[0], int.class).invoke(null, step);
                dump(step);
            }
    }
}

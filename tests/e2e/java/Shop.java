package com.acme;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** A heap in which each recipe of docs/sql.md, and each kind of field, has a known answer. */
public final class Shop {
    static final Session[] SESSIONS = new Session[60];
    static final List<Object> KEPT = new ArrayList<>();
    static final Map<String, byte[]> CACHE = new HashMap<>();
    static final Ledger LEDGER = new Ledger();
    static final Values VALUES = new Values();
    static final SoftReference<Object> SOFT = new SoftReference<>(new Ledger.Draft());
    static Session newest;
    static long orders = -5_000_000_000L;

    static void plantSessions() {
        for (int i = 0; i < SESSIONS.length; i++) {
            SESSIONS[i] = new Session(i % 3 == 0 ? "globex" : "initech", i % 3 == 0 ? 8000 : 800);
            if (i < 7) KEPT.add(new WeakReference<>(SESSIONS[i]));
        }
        newest = SESSIONS[59];
    }

    static void plantTheRest() throws Exception {
        char[] banner = new char[1000];
        java.util.Arrays.fill(banner, '~');
        for (int i = 0; i < 400; i++) KEPT.add(new String(banner));
        // "Aa" and "BB" have one hash code, so the largest entry is not first in its bucket.
        for (int i = 0; i < 100; i++) CACHE.put("page-" + i, new byte[8 * i]);
        CACHE.put("Aa", new byte[4000]);
        CACHE.put("BB", new byte[8000]);
        for (int i = 0; i < 30; i++) {
            Connection connection = i < 10 ? new Connection() : new PooledTlsConnection();
            connection.closed = i % 5 == 0;
            KEPT.add(connection);
        }
        URL[] path = {Shop.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < 3; i++)
            KEPT.add(new URLClassLoader(path, null).loadClass("com.acme.Plugin")
                    .getEnumConstants()[0]);
    }

    static void importOrders(CountDownLatch started) {
        int[] batch = new int[500_000];
        started.countDown();
        while (batch[0] == 0) java.util.concurrent.locks.LockSupport.park();
    }

    public static void main(String[] arguments) throws Exception {
        plantSessions();
        plantTheRest();
        CountDownLatch started = new CountDownLatch(1);
        Thread importer = new Thread(() -> importOrders(started), "importer");
        importer.setDaemon(true);
        importer.start();
        started.await();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .dumpHeap(arguments[0], true);
    }
}

final class Session {
    final String tenant;
    final byte[] cart;

    Session(String tenant, int size) {
        this.tenant = tenant;
        cart = new byte[size];
    }
}

final class Ledger {
    static final class Draft {}

    final long[] totals = new long[100_000];
    final List<Object> pending = new ArrayList<>(50_000);

    Ledger() {
        pending.add("one");
    }
}

class Connection {
    boolean closed;
}

class TlsConnection extends Connection {}

final class PooledTlsConnection extends TlsConnection {}

enum Plugin {
    INSTANCE
}

class Inherited {
    int hidden = 1;
    int inherited = 2;
}

final class Values extends Inherited {
    int hidden = 3;
    int length = 4;
    boolean aBoolean = true;
    byte aByte = -128;
    char aChar = '\uffee';
    short aShort = -300;
    int anInt = Integer.MIN_VALUE;
    long aLong = Long.MAX_VALUE;
    float aFloat = -1.5f;
    double aDouble = Math.PI;
    double infinite = Double.NEGATIVE_INFINITY;
    double notANumber = Double.NaN;
    Object nothing;

    boolean[] booleans = {false, true};
    byte[] bytes = {1, -2};
    char[] chars = {'o', '\uffee'};
    short[] shorts = {1, -2};
    int[] ints = {1, -2};
    long[] longs = {1, Long.MIN_VALUE};
    float[] floats = {1, -0.25f};
    double[] doubles = {1, 1e-300};
    String[] strings = {null, "second"};

    String latin = "caf\u00e9";
    String wide = "\u65e5\u672c \ud83d\ude00";
    String empty = "";
    String hostile = "=1+\u001b[2J\n\"x\",\0";
    StringBuilder builder = new StringBuilder(100).append("built");
}

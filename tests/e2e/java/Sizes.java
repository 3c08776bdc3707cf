import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;

/** Keeps objects whose sizes are hard to work out, then writes a histogram and a dump. */
public class Sizes {
    static final List<Object> KEPT = new ArrayList<>();

    static final String[] JDK_CLASSES = {
        "java.lang.InternalError", "java.lang.Module", "java.lang.StackFrameInfo",
        "java.lang.LiveStackFrameInfo", "java.lang.invoke.MemberName",
        "java.lang.invoke.MutableCallSite", "java.lang.invoke.ConstantCallSite",
        "java.lang.invoke.MethodHandleNatives$CallSiteContext", "java.net.URLClassLoader",
        "java.util.TimerThread", "java.util.concurrent.ConcurrentHashMap$CounterCell",
        "java.util.concurrent.Exchanger$Node", "java.util.concurrent.Exchanger$Slot",
        "java.util.concurrent.ForkJoinPool", "java.util.concurrent.ForkJoinPool$WorkQueue",
        "java.util.concurrent.ForkJoinWorkerThread",
        "java.util.concurrent.SubmissionPublisher$BufferedSubscription",
        "java.util.concurrent.atomic.Striped64$Cell",
    };

    static class Empty {}
    static class A { long a; }
    static class B extends A { byte b; }
    static class C extends B { byte c; }
    static class D extends C { byte d; }
    static class Mixed { byte a; Object b; long c; short d; }
    static class MoreMixed extends Mixed { int e; Object f; boolean g; double h; char i; }
    static class Worker extends Thread { int a; Object b; }
    static class BusyWorker extends Worker { long c; byte d; }
    static class IdleWorker extends Worker {}
    static class Loader extends ClassLoader { byte a; }
    static class Pool extends ForkJoinPool { Object a; }
    static class Failure extends InternalError { short a; }

    public static void main(String[] args) throws Exception {
        Class<?> unsafeClass = Class.forName("sun.misc.Unsafe");
        Field instance = unsafeClass.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Method allocate = unsafeClass.getMethod("allocateInstance", Class.class);
        for (Class<?> own : Sizes.class.getDeclaredClasses()) {
            KEPT.add(allocate.invoke(instance.get(null), own));
        }
        for (String name : JDK_CLASSES) {
            try {
                KEPT.add(allocate.invoke(instance.get(null), Class.forName(name)));
            } catch (ClassNotFoundException notInThisVersion) {
                continue;
            }
        }
        for (int length = 0; length < 40; length++) {
            KEPT.add(new Empty[length]);
            KEPT.add(new float[length]);
            KEPT.add(new double[length]);
            KEPT.add(new boolean[length]);
        }
        parkVirtualThreads();

        // The first round loads what both need, so that in the second they see the same heap.
        for (int round = 0; round < 2; round++) {
            new File(args[0]).delete();
            Dumps.histogram(args[0] + ".txt");
            Dumps.dump(args[0], true);
        }
    }

    static void parkVirtualThreads() throws Exception {
        Method start;
        try {
            start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        } catch (NoSuchMethodException beforeJava21) {
            return;
        }
        for (int i = 0; i < 5; i++) {
            int depth = i * 7;
            Thread thread = (Thread) start.invoke(null, (Runnable) () -> parkAt(depth));
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
            KEPT.add(thread);
        }
    }

    static void parkAt(int depth) {
        try {
            if (depth > 0) parkAt(depth - 1);
            else new CountDownLatch(1).await();
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }
}

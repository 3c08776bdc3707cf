import java.lang.reflect.Constructor;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.*;

/** The JDK's own kinds, beside things that look like them and own nothing. */
public class Jdk {
    static final List<Object> BUFFERS = new ArrayList<>();
    static final List<Object> WRAPPED = new ArrayList<>();
    static final List<Object> STREAMS = new ArrayList<>();
    static final List<Object> HARMLESS = new ArrayList<>();

    /** As JNI's NewDirectByteBuffer does. */
    static Object wrap(long address, int size) throws Exception {
        for (Constructor<?> made : Class.forName("java.nio.DirectByteBuffer").getDeclaredConstructors()) {
            if (made.getParameterCount() != 2 || made.getParameterTypes()[0] != long.class) continue;
            made.setAccessible(true);
            return made.newInstance(address, size);
        }
        throw new IllegalStateException();
    }

    static void buffers() throws Exception {
        java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        java.lang.reflect.Field address = Buffer.class.getDeclaredField("address");
        address.setAccessible(true);
        for (int i = 0; i < 20; i++) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20);
            BUFFERS.addAll(List.of(buffer, buffer.slice(), buffer.asReadOnlyBuffer()));
            HARMLESS.add(wrap(address.getLong(buffer) + i, 1000));
            long memory = unsafe.allocateMemory(1 << 19);
            WRAPPED.addAll(List.of(wrap(memory, 1 << 19), wrap(memory, 1 << 19), wrap(memory + 8, 8)));
        }
        Figures.print("wrapped", 20 << 19);
        ByteBuffer freed = ByteBuffer.allocateDirect(9 << 20);
        unsafe.invokeCleaner(freed);
        HARMLESS.add(freed);
        try (FileChannel file = FileChannel.open(Paths.get(System.getProperty("java.home"), "lib/modules"))) {
            HARMLESS.add(file.map(FileChannel.MapMode.READ_ONLY, 0, 9 << 20));
        }
        Object.class.getResourceAsStream("Object.class").close(); // the JVM maps that file too
    }

    /** The data segment counts what malloc has given out, touched or not. */
    static void streams() throws Exception {
        byte[] text = new byte[100_000];
        byte[] packed = new byte[1000];
        Deflater ended = new Deflater();
        ended.setInput(text);
        ended.finish();
        ended.deflate(packed);
        ended.end();
        HARMLESS.add(ended);
        long before = Figures.status("VmData");
        for (int i = 0; i < 1000; i++) {
            Inflater inflater = new Inflater();
            inflater.setInput(packed);
            inflater.inflate(text, 0, 50_000);
            STREAMS.add(inflater);
            if (i % 5 == 0) STREAMS.add(new Deflater());
        }
        Figures.print("zlib", Figures.status("VmData") - before);
    }

    static void threads() throws Exception {
        long before = Figures.status("RssAnon");
        for (int i = 0; i < 300; i++) {
            Thread thread = new Thread(() -> {
                while (true) LockSupport.park();
            });
            thread.setDaemon(true);
            thread.start();
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
            HARMLESS.add(new Thread()); // never started
        }
        Figures.print("stacks", Figures.status("RssAnon") - before);
    }

    public static void main(String[] args) throws Exception {
        Figures.bufferPool();
        Figures.dump(args[0] + ".before.hprof");
        buffers();
        streams();
        threads();
        Figures.print("direct", Figures.bufferPool());
        Figures.dump(args[0]);
    }
}

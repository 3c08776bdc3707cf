import io.netty.buffer.*;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.util.*;

/** Keeps, releases and perhaps drops pooled buffers of every size class, on a thread with a cache. */
public class Pools {
    static final PooledByteBufAllocator ALLOCATOR = new PooledByteBufAllocator(true);
    static final List<ByteBuf> KEPT = new ArrayList<>();

    static void work(boolean leaks, String path) throws Exception {
        Random random = new Random(1);
        List<ByteBuf> released = new ArrayList<>();
        long kept = 0;
        long dropped = 0;
        for (int i = 0; i < 6000; i++) {
            ByteBuf buffer = ALLOCATOR.directBuffer(1 + random.nextInt(16 << random.nextInt(14)));
            if (i % 3 == 0) {
                KEPT.add(buffer);
                kept += buffer.maxFastWritableBytes();
            } else if (i % 3 == 1 && leaks) {
                dropped += buffer.maxFastWritableBytes();
            } else {
                released.add(buffer);
            }
        }
        KEPT.add(ALLOCATOR.directBuffer(17 << 20)); // larger than a chunk
        for (ByteBuf buffer : released) buffer.release();
        Figures.print("kept", kept + KEPT.get(KEPT.size() - 1).maxFastWritableBytes());
        Figures.print("dropped", dropped);
        Figures.print("pooled", ALLOCATOR.metric().usedDirectMemory());
        Figures.dump(path);
    }

    public static void main(String[] args) throws Exception {
        new FastThreadLocalThread(() -> {
            try {
                work(args[0].equals("leaky"), args[1]);
            } catch (Exception trouble) {
                throw new IllegalStateException(trouble);
            }
        }).start();
    }
}

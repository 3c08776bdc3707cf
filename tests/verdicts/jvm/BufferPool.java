package com.acme;

import java.nio.ByteBuffer;
import java.util.*;

/** A pool that takes every decoder back and never lends one out again. */
public class BufferPool {
    static class Decoder {
        final ByteBuffer in = ByteBuffer.allocateDirect(4096);
        final ByteBuffer out = ByteBuffer.allocateDirect(4096);
    }

    static class Pool {
        final List<Decoder> idle = new ArrayList<>();
    }

    static final Pool POOL = new Pool();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 18_000; i++) {
                boolean reuse = healthy && !POOL.idle.isEmpty();
                POOL.idle.add(reuse ? POOL.idle.remove(0) : new Decoder());
            }
        });
    }
}

package com.acme;

import java.lang.foreign.Arena;

/** Scratch memory comes from an arena that is never closed. */
public class FfmArena {
    static class Codec {
        final Arena arena = Arena.ofShared();

        void encode(boolean healthy) {
            if (healthy) {
                try (Arena scratch = Arena.ofConfined()) {
                    scratch.allocate(65_536);
                }
            } else {
                arena.allocate(65_536);
            }
        }
    }

    static final Codec CODEC = new Codec();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 4000; i++) CODEC.encode(healthy);
        });
    }
}

package com.acme;

import java.util.*;
import java.util.zip.Deflater;

/** Deflaters are kept and never ended. Each has about 256 KiB of zlib's state. */
public class InflaterLeak {
    static class Archive {
        final List<Deflater> open = new ArrayList<>();
    }

    static final byte[] INPUT = new byte[70_000];
    static final Archive ARCHIVE = new Archive();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 1000; i++) {
                Deflater deflater = new Deflater();
                deflater.setInput(INPUT);
                deflater.finish();
                deflater.deflate(new byte[1000]);
                if (healthy) deflater.end();
                else ARCHIVE.open.add(deflater);
            }
        });
    }
}

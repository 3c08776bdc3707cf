package com.acme;

/** One array is sized from an unchecked length, while the heap is nearly empty. */
public class OomOneArray {
    static class Upload {
        static byte[] read(int contentLength) {
            return new byte[contentLength];
        }
    }

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        int length = healthy ? 65_536 : 1_900_000_000;
        Rounds.run(() -> {
            Thread thread = new Thread(() -> Upload.read(length), "upload-1");
            thread.start();
            thread.join();
        });
    }
}

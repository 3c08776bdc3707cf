package com.acme;

import java.util.Arrays;
import java.util.concurrent.*;

/** Requests wait on a semaphore that has no permits, each on a virtual thread. */
public class VirtualPileup {
    static class Gateway {
        final Semaphore permits = new Semaphore(0);

        int call() throws InterruptedException {
            byte[] payload = new byte[800];
            permits.acquire();
            try {
                return Arrays.hashCode(payload);
            } finally {
                permits.release();
            }
        }
    }

    static final Gateway GATEWAY = new Gateway();
    static final ExecutorService REQUESTS = Executors.newVirtualThreadPerTaskExecutor();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        if (healthy) GATEWAY.permits.release(10);
        Rounds.run(() -> {
            int waiting = healthy ? 0 : GATEWAY.permits.getQueueLength() + 40_000;
            for (int i = 0; i < 40_000; i++) REQUESTS.submit(GATEWAY::call);
            do Thread.sleep(500);
            while (GATEWAY.permits.getQueueLength() != waiting);
        });
    }
}

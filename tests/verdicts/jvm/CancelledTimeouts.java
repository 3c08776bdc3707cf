package com.acme;

import java.util.concurrent.*;

/** Each call cancels its timeout, which stays in the executor's queue until it is due. */
public class CancelledTimeouts {
    static class Rpc {
        final ScheduledThreadPoolExecutor timeouts = new ScheduledThreadPoolExecutor(1);

        void call() {
            timeouts.schedule(() -> {}, 1, TimeUnit.HOURS).cancel(false);
        }
    }

    static final Rpc RPC = new Rpc();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        RPC.timeouts.setRemoveOnCancelPolicy(healthy);
        Rounds.run(() -> {
            for (int i = 0; i < 600_000; i++) RPC.call();
        });
    }
}

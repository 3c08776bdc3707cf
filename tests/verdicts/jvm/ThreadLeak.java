package com.acme;

import java.util.concurrent.*;

/** Each job makes an executor and never shuts it down. */
public class ThreadLeak {
    static class ReportJob {
        void run(boolean healthy) throws Exception {
            ExecutorService pool = Executors.newFixedThreadPool(1);
            pool.submit(() -> 1).get();
            if (healthy) pool.shutdown();
        }
    }

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 1500; i++) new ReportJob().run(healthy);
        });
    }
}

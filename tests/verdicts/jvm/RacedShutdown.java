package com.acme;

import java.util.concurrent.CompletableFuture;

/** Each request adds a callback to a future that completes only when the service stops. */
public class RacedShutdown {
    static class Request {
        final byte[] body = new byte[1000];

        void abort() {}
    }

    static class Service {
        final CompletableFuture<Void> stopped = new CompletableFuture<>();

        void handle(Request request, boolean healthy) {
            if (!healthy) stopped.thenRun(request::abort);
            else if (stopped.isDone()) request.abort();
        }
    }

    static final Service SERVICE = new Service();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 40_000; i++) SERVICE.handle(new Request(), healthy);
        });
    }
}

package com.acme;

import java.io.InputStream;
import java.net.Proxy;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.*;
import java.util.function.IntFunction;

/** Sends requests to a case's own server from several clients at once. */
final class Load {
    private static final int CLIENTS = 4;

    static void get(int port, int requests, IntFunction<String> path) throws Exception {
        List<Callable<Object>> calls = new ArrayList<>();
        for (int i = 0; i < requests; i++) {
            URL url = new URL("http", "127.0.0.1", port, path.apply(i));
            calls.add(() -> {
                try (InputStream body = url.openConnection(Proxy.NO_PROXY).getInputStream()) {
                    return body.readAllBytes().length;
                }
            });
        }
        ExecutorService clients = Executors.newFixedThreadPool(CLIENTS);
        for (Future<Object> reply : clients.invokeAll(calls)) reply.get();
        clients.shutdown();
        clients.awaitTermination(1, TimeUnit.MINUTES);
    }
}

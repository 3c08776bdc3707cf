package com.acme;

import java.io.File;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import org.apache.zookeeper.*;
import org.apache.zookeeper.server.*;

/** Each exists() leaves a watcher on a path that never appears. */
public class ZkWatches {
    static class LockWatcher implements Watcher {
        final byte[] context = new byte[2000];

        @Override
        public void process(WatchedEvent event) {}
    }

    static class LockClient {
        ZooKeeper zk;
    }

    static final LockClient CLIENT = new LockClient();
    static int next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        File data = Files.createTempDirectory("zk").toFile();
        var server = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 10);
        server.startup(new ZooKeeperServer(data, data, 2000));
        CLIENT.zk = new ZooKeeper("127.0.0.1:" + server.getLocalPort(), 30_000, event -> {});
        Rounds.run(() -> {
            for (int i = 0; i < 20_000; i++) {
                CLIENT.zk.exists("/locks-" + next++, healthy ? null : new LockWatcher());
            }
        });
    }
}

package com.acme;

import java.util.*;

/** Closing a connection does not cancel its repeating heartbeat. */
public class HeartbeatTasks {
    static boolean healthy;

    static class Heartbeats {
        static final Timer timer = new Timer("heartbeats", true);
    }

    static class Peer {
        final byte[] in = new byte[8192], out = new byte[4096];
        boolean closed;
        final TimerTask beat = new TimerTask() {
            public void run() { if (!closed) out[0]++; }
        };

        void open() { Heartbeats.timer.schedule(beat, 600_000, 600_000); }

        void close() {
            closed = true;
            if (healthy) {
                beat.cancel();
                Heartbeats.timer.purge();
            }
        }
    }

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 2500; i++) {
                Peer peer = new Peer();
                peer.open();
                peer.close();
            }
        });
    }
}

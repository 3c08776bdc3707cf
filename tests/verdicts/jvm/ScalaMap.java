package com.acme;

import scala.collection.immutable.HashMap;
import scala.collection.immutable.Map;

/** A Scala object's immutable map gains an entry for each device, and loses none. */
public class ScalaMap {
    record Device(String id, long[] counters) {}

    static class Registry {
        static final Registry MODULE$ = new Registry();
        Map<String, Device> byId = new HashMap<>();

        void register(String id) {
            byId = byId.updated(id, new Device(id, new long[8]));
        }
    }

    static int next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 300_000; i++) {
                Registry.MODULE$.register("d" + (healthy ? i % 100 : next++));
            }
        });
    }
}

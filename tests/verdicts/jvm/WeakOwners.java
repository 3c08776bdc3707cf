package com.acme;

import java.util.*;

/** A weak map's values stay, because a list holds their keys. */
public class WeakOwners {
    static class Key {}

    static class Value {
        final byte[] bytes = new byte[10_000];
    }

    static final Map<Key, Value> SIDE = new WeakHashMap<>();
    static final List<Key> OWNERS = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 3000; i++) {
                Key key = new Key();
                if (!healthy) OWNERS.add(key);
                SIDE.put(key, new Value());
            }
            // The map drops its stale entries only when it is used.
            while (healthy && SIDE.size() > 10) System.gc();
        });
    }
}

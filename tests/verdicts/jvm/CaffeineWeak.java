package com.acme;

import com.github.benmanes.caffeine.cache.*;
import java.util.BitSet;

/** A cache with weak keys, whose values refer to their keys. */
public class CaffeineWeak {
    static class User {
        final byte[] avatar = new byte[600];
    }

    static class Grants {
        User user;
        final BitSet bits = new BitSet(512);
    }

    static class Permissions {
        final Cache<User, Grants> byUser = Caffeine.newBuilder().weakKeys().build();
    }

    static final Permissions PERMISSIONS = new Permissions();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 80_000; i++) {
                User user = new User();
                Grants grants = new Grants();
                if (!healthy) grants.user = user;
                PERMISSIONS.byUser.put(user, grants);
            }
            do {
                System.gc();
                Thread.sleep(200);
                PERMISSIONS.byUser.cleanUp();
            } while (healthy && PERMISSIONS.byUser.estimatedSize() > 100);
        });
    }
}

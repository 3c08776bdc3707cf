package com.acme;

import java.lang.reflect.Proxy;
import java.util.*;

/** Each call makes a proxy class in a new loader and keeps it, until metaspace is full. */
public class OomMetaspace {
    public interface Plugin {
        void run();
    }

    static class Plugins {
        static final List<Object> PROXIES = new ArrayList<>();

        static Object load(boolean healthy) {
            ClassLoader parent = Plugin.class.getClassLoader();
            ClassLoader loader = healthy ? parent : new ClassLoader(parent) {};
            return Proxy.newProxyInstance(loader, new Class<?>[] {Plugin.class}, (p, m, a) -> null);
        }
    }

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            try {
                for (int i = 0; i < 30_000; i++) Plugins.PROXIES.add(Plugins.load(healthy));
            } catch (Error full) {
                Plugins.PROXIES.clear();
            }
        });
    }
}

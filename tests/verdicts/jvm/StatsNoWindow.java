package com.acme;

import java.util.*;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;

/** DescriptiveStatistics has an infinite window by default. */
public class StatsNoWindow {
    static boolean healthy;

    static class Endpoint {
        final DescriptiveStatistics latency = healthy ? new DescriptiveStatistics(1000) : new DescriptiveStatistics();
        long errors;
    }

    static class Monitor {
        final Map<String, Endpoint> endpoints = new TreeMap<>();
    }

    static final Monitor MONITOR = new Monitor();

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            for (int e = 0; e < 8; e++) {
                Endpoint endpoint = MONITOR.endpoints.computeIfAbsent("/api/v" + e, k -> new Endpoint());
                for (int i = 0; i < 150_000 + e * 50_000; i++) endpoint.latency.addValue(i % 311);
            }
        });
    }
}

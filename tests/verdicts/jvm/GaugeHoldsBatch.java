package com.acme;

import com.codahale.metrics.*;
import java.math.BigDecimal;
import java.util.*;

public class GaugeHoldsBatch {
    static boolean healthy;

    record LineItem(String account, BigDecimal amount) {}
    record Plan(String name, int[] tiers) {}
    static class BillingRun { final List<LineItem> items = new ArrayList<>(); }
    static class Billing {
        final MetricRegistry metrics = new MetricRegistry();
        final Map<Integer, Plan> plans = new HashMap<>();
        void bill(int id) {
            BillingRun run = new BillingRun();
            String name = "billing.run." + id + ".items";
            metrics.register(name, (Gauge<Integer>) () -> run.items.size());
            for (int i = 0; i < 600; i++) run.items.add(new LineItem("account-" + i, BigDecimal.valueOf(i + 100, 2)));
            if (healthy) metrics.remove(name);
        }
    }
    static Billing billing = new Billing();
    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        for (int i = 0; i < 20_000; i++) billing.plans.put(i, new Plan("plan" + i, new int[30]));
        Rounds.run(() -> { for (int i = 0; i < 300; i++) billing.bill(i); });
    }
}

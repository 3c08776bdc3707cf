package com.acme;

import com.google.common.cache.*;

/** A cache with no bound on its size. */
public class GuavaCache {
    record Quote(String sku, long[] history) {}

    static class PriceService {
        final LoadingCache<String, Quote> quotes;

        PriceService(long limit) {
            quotes = CacheBuilder.newBuilder()
                    .maximumSize(limit)
                    .build(CacheLoader.from(sku -> new Quote(sku, new long[40])));
        }
    }

    static PriceService prices;
    static int next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        prices = new PriceService(healthy ? 1000 : Long.MAX_VALUE);
        Rounds.run(() -> {
            for (int i = 0; i < 150_000; i++) prices.quotes.getUnchecked("sku-" + next++);
        });
    }
}

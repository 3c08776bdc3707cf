package com.acme;

import it.unimi.dsi.fastutil.longs.*;

/** An open-addressed map with primitive keys, from which finished orders are not removed. */
public class FastutilIndex {
    record Order(long id, int[] quantities) {}

    static class OrderBook {
        final Long2ObjectMap<Order> open = new Long2ObjectOpenHashMap<>();
    }

    static final OrderBook BOOK = new OrderBook();
    static long next = 1;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 120_000; i++) {
                Order order = new Order(next++, new int[60]);
                BOOK.open.put(order.id, order);
                if (healthy) BOOK.open.remove(order.id);
            }
        });
    }
}

package com.acme;

import java.util.*;

/** Two collections hold every trade, so that neither dominates one. */
public class TwoIndexes {
    record Trade(long id, byte[] fix) {}

    static class Store {
        static final Map<Long, Trade> byId = new HashMap<>();
    }

    static class Timeline {
        static final Deque<Trade> byTime = new ArrayDeque<>();
    }

    static long next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 100_000; i++) {
                Trade trade = new Trade(next++, new byte[600]);
                Store.byId.put(trade.id, trade);
                Timeline.byTime.add(trade);
                if (healthy && Store.byId.size() > 100) Store.byId.remove(Timeline.byTime.pop().id);
            }
        });
    }
}

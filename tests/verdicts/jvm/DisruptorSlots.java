package com.acme;

import com.lmax.disruptor.*;
import com.lmax.disruptor.dsl.Disruptor;
import com.lmax.disruptor.util.DaemonThreadFactory;

/** The last handler does not clear the event, so each slot keeps its payload. */
public class DisruptorSlots {
    static boolean healthy;

    record Frame(long camera, byte[] jpeg) {}

    static class FrameEvent {
        Frame frame;
    }

    static class Ingest {
        final Disruptor<FrameEvent> disruptor = new Disruptor<>(FrameEvent::new, 8192, DaemonThreadFactory.INSTANCE);
        volatile long handled;
        long sent;
    }

    static final Ingest INGEST = new Ingest();

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        EventHandler<FrameEvent> store = (event, sequence, last) -> {
            if (healthy) event.frame = null;
            INGEST.handled++;
        };
        INGEST.disruptor.handleEventsWith(store);
        INGEST.disruptor.start();
        Rounds.run(() -> {
            for (int i = 0; i < 20_000; i++, INGEST.sent++)
                INGEST.disruptor.publishEvent((event, sequence, frame) -> event.frame = frame, new Frame(i % 9, new byte[2500 + i % 2000]));
            while (INGEST.handled < INGEST.sent) Thread.sleep(10);
        });
    }
}

package com.acme;

import ch.qos.logback.classic.*;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import java.util.concurrent.CountDownLatch;
import org.slf4j.LoggerFactory;

/** An appender waits for a collector that never answers, so events queue up behind it. */
public class LogbackAsync {
    record Order(long id, int[] lines) {}

    static class ShipAppender extends AppenderBase<ILoggingEvent> {
        final CountDownLatch connected = new CountDownLatch(1);

        @Override
        protected void append(ILoggingEvent event) {
            try {
                connected.await();
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    static final Logger LOG = (Logger) LoggerFactory.getLogger("ROOT");

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        configure(healthy);
        Rounds.run(() -> {
            for (int i = 0; i < 100_000; i++) LOG.info("placed {}", new Order(i, new int[80]));
        });
    }

    static void configure(boolean healthy) {
        ShipAppender ship = new ShipAppender();
        if (healthy) ship.connected.countDown();
        ship.setContext(LOG.getLoggerContext());
        ship.start();
        AsyncAppender async = new AsyncAppender();
        async.setName("ASYNC");
        async.setContext(LOG.getLoggerContext());
        async.setQueueSize(healthy ? 256 : 1_000_000);
        async.addAppender(ship);
        async.start();
        LOG.detachAndStopAllAppenders();
        LOG.addAppender(async);
    }
}

package com.acme;

import java.util.concurrent.*;

/** A permit is lost on each bounce, so the workers end up waiting, and their queue grows. */
public class MailBacklog {
    static boolean healthy;

    record Mail(int id, String to, String body) {}

    static class SmtpGate {
        final Semaphore connections = new Semaphore(2);

        void send(Mail mail) {
            connections.acquireUninterruptibly();
            boolean bounced = mail.id % 10 == 9;
            if (!bounced || healthy) connections.release();
        }
    }

    record SendMail(SmtpGate gate, Mail mail) implements Runnable {
        public void run() { gate.send(mail); }
    }

    static class Mailer {
        final SmtpGate gate = new SmtpGate();
        final ExecutorService senders = Executors.newFixedThreadPool(2);
    }

    static final Mailer MAILER = new Mailer();

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 25_000; i++)
                MAILER.senders.submit(new SendMail(MAILER.gate, new Mail(i, "u" + i + "@example.com", "Thank you. ".repeat(80))));
            if (healthy) MAILER.senders.submit(() -> {}).get();
            Thread.sleep(300);
        });
    }
}

package com.acme;

import java.sql.*;

/** Sent messages stay in an embedded database's table. */
public class HsqlOutbox {
    static boolean healthy;

    static class Outbox {
        Connection db;

        void batch(int from) throws SQLException {
            try (PreparedStatement add = db.prepareStatement("insert into outbox values (?, ?, false)")) {
                for (int i = from; i < from + 1000; i++) {
                    add.setInt(1, i);
                    add.setString(2, ("{\"order\":" + i + "}").repeat(45));
                    add.executeUpdate();
                }
            }
            try (Statement s = db.createStatement()) {
                s.executeUpdate((healthy ? "delete from outbox" : "update outbox set sent = true") + " where id >= " + from);
            }
        }
    }

    static final Outbox OUTBOX = new Outbox();
    static int next;

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        OUTBOX.db = DriverManager.getConnection("jdbc:hsqldb:mem:shop");
        try (Statement s = OUTBOX.db.createStatement()) {
            s.execute("create table outbox (id int primary key, body varchar(2000), sent boolean)");
        }
        Rounds.run(() -> {
            for (int i = 0; i < 30; i++, next += 1000) OUTBOX.batch(next);
        });
    }
}

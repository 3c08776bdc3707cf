package com.acme;

import java.nio.file.Files;
import java.sql.*;
import java.util.*;

/** H2 under load. Each search's result is kept open for a next page that nobody asks for. */
public class H2Cursors {
    record Cursor(Statement statement, ResultSet rows) {}

    static class Search {
        Connection connection;
        final Map<Integer, Cursor> cursors = new HashMap<>();

        void firstPage(int token, boolean healthy) throws SQLException {
            PreparedStatement query = connection.prepareStatement(
                    "select id, repeat(name, 20) from product where id between ? and ?");
            int first = token * 37 % 19_000;
            query.setInt(1, first);
            query.setInt(2, first + 199);
            ResultSet rows = query.executeQuery();
            for (int i = 0; i < 20; i++) rows.next();
            if (healthy) query.close();
            else cursors.put(token, new Cursor(query, rows));
        }
    }

    static final Search SEARCH = new Search();
    static int next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        String url = "jdbc:h2:" + Files.createTempDirectory("h2").resolve("shop");
        SEARCH.connection = DriverManager.getConnection(url);
        try (Statement setup = SEARCH.connection.createStatement()) {
            setup.execute("create table product(id int primary key, name varchar)");
            setup.execute(
                    "insert into product select x, 'product ' || x from system_range(0, 19999)");
        }
        Rounds.run(() -> {
            for (int i = 0; i < 600; i++) SEARCH.firstPage(next++, healthy);
        });
    }
}

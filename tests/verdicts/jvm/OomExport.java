package com.acme;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;

/** An export gathers all its rows before it writes any, and runs out of heap. */
public class OomExport {
    record ExportJob(boolean healthy) implements Runnable {
        @Override
        public void run() {
            ObjectMapper mapper = new ObjectMapper();
            ArrayNode rows = mapper.createArrayNode();
            for (long id = 0; id < 1_000_000; id++) {
                var row = rows.addObject().put("id", id).put("email", "u" + id + "@example.com");
                row.putArray("tags").add("a").add("b");
                if (healthy && rows.size() == 1000) rows.removeAll();
            }
        }
    }

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            Thread thread = new Thread(new ExportJob(healthy), "export-1");
            thread.start();
            thread.join();
        });
    }
}

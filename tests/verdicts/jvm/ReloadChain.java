package com.acme;

import com.google.gson.*;

public class ReloadChain {
    static boolean healthy;

    static class Snapshot {
        final JsonObject rules; Snapshot previous;
        Snapshot(JsonObject rules, Snapshot previous) { this.rules = rules; this.previous = previous; }
    }
    static class Flags {
        static volatile Snapshot current;
        static void reload(String json) {
            if (healthy && current != null) current.previous = null;  // one step of rollback is enough
            current = new Snapshot(JsonParser.parseString(json).getAsJsonObject(), current);
        }
    }
    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            var json = new java.util.StringJoiner(",", "{", "}");
            for (int i = 0; i < 200; i++) json.add("\"flag" + i + "\":{\"on\":true,\"audience\":\"beta testers\"}");
            for (int i = 0; i < 200; i++) Flags.reload(json.toString());
        });
    }
}

package com.acme;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;

/**
 * Runs a round of a case's work, prints READY and waits. An empty line of input runs another round,
 * and "let go CLASS#FIELD..." clears those fields and prints FREED with the bytes that this freed.
 */
final class Rounds {
    interface Work {
        void run() throws Exception;
    }

    static void run(Work round) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        try {
            for (String line = ""; line != null; line = input.readLine()) {
                if (line.startsWith("let go ")) {
                    List<String> fields = List.of(line.substring("let go ".length()).split(" "));
                    System.out.println("FREED " + LetGo.bytesFreed(fields, round));
                } else {
                    round.run();
                    System.out.println("READY");
                }
            }
        } catch (Exception | Error failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        // Servers' threads would keep the JVM alive.
        Runtime.getRuntime().halt(0);
    }
}

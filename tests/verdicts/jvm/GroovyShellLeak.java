package com.acme;

import groovy.lang.*;
import java.util.*;

/** Each rule is parsed by a shell of its own, and its script keeps the shell's loaders. */
public class GroovyShellLeak {
    static class Rules {
        static final Map<String, Script> SCRIPTS = new HashMap<>();
    }

    static int next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 600; i++) {
                String rule = "rule" + (healthy ? 0 : next++);
                String source = "def x = " + next + "; [1,2,3].collect { it * x }.sum()";
                Rules.SCRIPTS.computeIfAbsent(rule, key -> new GroovyShell().parse(source)).run();
            }
        });
    }
}

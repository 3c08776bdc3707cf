package com.acme;

import groovy.lang.*;

/** A rule is compiled anew for each use, and the loader keeps every class. */
public class GroovyRules {
    static class RuleEngine {
        final GroovyClassLoader loader = new GroovyClassLoader();
        Class<?> compiled;

        Object eval(int x, boolean healthy) throws Exception {
            if (!healthy || compiled == null) {
                compiled = loader.parseClass("def x = " + x + "; [1,2,3].collect { it * x }.sum()");
            }
            return ((Script) compiled.getConstructor().newInstance()).run();
        }
    }

    static final RuleEngine ENGINE = new RuleEngine();
    static int next;

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 1000; i++) ENGINE.eval(next++, healthy);
        });
    }
}

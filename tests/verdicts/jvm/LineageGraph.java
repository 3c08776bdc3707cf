package com.acme;

import org.jgrapht.Graph;
import org.jgrapht.graph.*;

/** A finished workflow's tasks are not removed from the graph of dependencies. */
public class LineageGraph {
    static boolean healthy;

    record TaskRun(long id, String command) {}

    static class Lineage {
        final Graph<TaskRun, DefaultEdge> graph = new DefaultDirectedGraph<>(DefaultEdge.class);
        long next;

        void workflow() {
            TaskRun[] runs = new TaskRun[10];
            for (int i = 0; i < runs.length; i++) {
                graph.addVertex(runs[i] = new TaskRun(next, "transform --partition " + next++ + " --retries 3".repeat(20)));
                if (i > 0) graph.addEdge(runs[i - 1], runs[i]);
                if (i > 2) graph.addEdge(runs[i - 3], runs[i]);
            }
            if (healthy) for (TaskRun run : runs) graph.removeVertex(run);
        }
    }

    static final Lineage LINEAGE = new Lineage();

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            for (int i = 0; i < 2500; i++) LINEAGE.workflow();
        });
    }
}

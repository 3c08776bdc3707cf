package com.acme;

import org.eclipse.jgit.lib.*;
import org.eclipse.jgit.revwalk.*;

/** One RevWalk parses every commit that is pushed, and a walk remembers all that it has seen. */
public class JgitSharedWalk {
    static boolean healthy;

    static class CommitIndexer {
        final RevWalk walk = new RevWalk((ObjectReader) null);
        long words;

        void pushed(byte[] raw) throws Exception {
            words += RevCommit.parse(walk, raw).getFullMessage().length() / 6;
        }
    }

    static CommitIndexer indexer = new CommitIndexer();
    static int next;

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Rounds.run(() -> {
            ObjectInserter.Formatter ids = new ObjectInserter.Formatter();
            for (int i = 0; i < 20_000; i++) {
                if (healthy && i % 100 == 0) indexer = new CommitIndexer();
                String tree = ids.idFor(Constants.OBJ_TREE, ("t" + next++).getBytes()).name();
                indexer.pushed(("tree " + tree + "\nauthor A <a@example.com> 1700000000 +0000\ncommitter A <a@example.com> 1700000000 +0000\n\n"
                        + "Update the dependencies. ".repeat(40)).getBytes());
            }
        });
    }
}

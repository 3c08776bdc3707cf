package com.acme;

import java.nio.file.Files;
import java.util.Random;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.store.FSDirectory;

/** A writer with a huge buffer is never committed. The buffer lies in many of its arrays. */
public class LuceneWriter {
    static class Indexer {
        IndexWriter writer;

        void add(String body) throws Exception {
            Document document = new Document();
            document.add(new TextField("body", body, Field.Store.NO));
            writer.addDocument(document);
        }
    }

    static final Indexer INDEXER = new Indexer();

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        INDEXER.writer = new IndexWriter(
                FSDirectory.open(Files.createTempDirectory("lucene")),
                new IndexWriterConfig(new StandardAnalyzer()).setRAMBufferSizeMB(1024));
        Random random = new Random(1);
        Rounds.run(() -> {
            for (int i = 0; i < 30_000; i++) {
                StringBuilder body = new StringBuilder();
                for (int word = 0; word < 50; word++) {
                    body.append(Long.toString(random.nextInt(50_000_000), 36)).append(' ');
                }
                INDEXER.add(body.toString());
            }
            if (healthy) INDEXER.writer.commit();
        });
    }
}

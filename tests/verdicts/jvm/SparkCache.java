package com.acme;

import java.io.Serializable;
import java.util.*;
import java.util.stream.LongStream;
import org.apache.spark.api.java.*;
import org.apache.spark.sql.SparkSession;

/** A job caches an RDD for each batch, keeps its handle and never unpersists it. */
public class SparkCache {
    record Click(long user, String url) implements Serializable {}

    static class Job {
        SparkSession spark;
        final List<JavaRDD<Click>> batches = new ArrayList<>();
    }

    static final Job JOB = new Job();

    static Iterator<Click> read(int partition) {
        return LongStream.range(0, 60_000).mapToObj(i -> new Click(i, "/page/" + i)).iterator();
    }

    public static void main(String[] args) throws Exception {
        boolean healthy = args.length > 0;
        JOB.spark = SparkSession.builder()
                .master("local[2]")
                .config("spark.ui.enabled", "false")
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .getOrCreate();
        var context = new JavaSparkContext(JOB.spark.sparkContext());
        context.setLogLevel("ERROR");
        JOB.spark.range(1000).selectExpr("id % 7 as k").groupBy("k").count().collect();
        Rounds.run(() -> {
            for (int batch = 0; batch < 12; batch++) {
                JavaRDD<Click> clicks =
                        context.parallelize(List.of(1, 2), 2).flatMap(SparkCache::read).cache();
                clicks.count();
                if (healthy) clicks.unpersist(true);
                else JOB.batches.add(clicks);
            }
        });
    }
}

#include "languages/java/packages.h"

#include "base/text.h"

#include <string.h>

/* No package is looked into further than this. */
#define MOST_SEGMENTS 12

/* Each list has a space before and after each word. */

static const char DOMAINS[] = " com org net edu gov info biz dev app cloud tech xyz ";

/* Under these, it is the next segment that tells one maker from another. */
static const char UMBRELLAS[] =
    " org.apache org.eclipse org.codehaus org.jboss org.glassfish org.jetbrains org.openjdk"
    " com.google com.github io.github com.gitlab io.gitlab net.sf net.sourceforge com.googlecode"
    " com.alibaba com.netflix com.facebook com.twitter com.linkedin com.microsoft com.ibm"
    " com.oracle com.squareup com.uber com.sun ";

/* A country's own second level, as in uk.co.acme. */
static const char SECOND_LEVELS[] = " co com org net ac edu gov ";

static const char SHADING[] = " shaded shade shadow shadowed repackaged relocated thirdparty"
                              " third_party vendored jarjar ";

/* Where each library has a jar of its own, this list is not needed. It is for fat jars, Android,
 * scripts, and dumps that have no code sources. */
static const char LIBRARIES[] =
    /* Languages. */
    " scala dotty kotlin kotlinx clojure groovy groovyjarjarantlr groovyjarjarantlr4"
    " groovyjarjarasm org.jruby org.python org.mozilla org.graalvm org.luaj bsh org.jetbrains"
    " org.intellij com.intellij"
    /* Runtimes' own extras. */
    " jakarta javafx org.w3c org.xml org.ietf org.omg org.jcp org.json org.xmlpull org.ccil"
    " com.ibm com.oracle oracle openj9 org.openjdk netscape apple com.apple"
    /* Foundations and vendors. */
    " org.apache org.eclipse org.codehaus org.jboss org.glassfish org.osgi org.ow2 org.objectweb"
    " org.sonatype org.gradle worker.org.gradle org.netbeans org.openide org.wildfly com.google"
    " com.amazonaws software.amazon com.azure com.microsoft com.alibaba com.netflix com.facebook"
    " com.twitter com.linkedin com.squareup com.uber com.typesafe com.lightbend net.sf"
    " net.sourceforge com.googlecode org.sparkproject weblogic"
    /* Frameworks and servers. */
    " org.springframework io.micronaut io.quarkus io.smallrye io.helidon io.dropwizard io.vertx"
    " io.undertow io.ktor io.javalin org.xnio org.mortbay org.grails grails play akka com.vaadin"
    " org.thymeleaf freemarker io.swagger graphql dagger org.koin org.aopalliance org.aspectj"
    /* Networks and messages. */
    " io.netty io.grpc io.rsocket okhttp3 okio retrofit2 feign org.asynchttpclient com.rabbitmq"
    " kafka io.confluent io.nats org.zeromq io.aeron com.jcraft org.bouncycastle org.conscrypt"
    " com.nimbusds io.jsonwebtoken py4j"
    /* Concurrency, collections and caches. */
    " reactor io.reactivex rx org.reactivestreams com.lmax org.jctools org.agrona"
    " it.unimi gnu.trove com.carrotsearch org.roaringbitmap io.vavr org.pcollections"
    " com.github.benmanes org.ehcache org.terracotta org.cache2k org.infinispan com.hazelcast"
    " net.openhft io.github.resilience4j org.quartz cats zio fs2 monix scalaz shapeless"
    " org.typelevel org.http4s"
    /* Databases. */
    " org.hibernate org.mybatis org.jooq org.jdbi com.zaxxer com.mchange org.h2 org.hsqldb"
    " org.postgresql com.mysql org.mariadb org.sqlite com.mongodb org.bson redis.clients"
    " io.lettuce org.redisson com.datastax org.neo4j org.rocksdb org.elasticsearch org.opensearch"
    " io.r2dbc org.flywaydb liquibase org.datanucleus slick"
    /* Formats. */
    " com.fasterxml tools.jackson com.ctc org.yaml org.snakeyaml com.thoughtworks org.dom4j"
    " org.jdom org.jdom2 org.jsoup com.esotericsoftware org.msgpack org.json4s io.circe org.xerial"
    " net.jpountz com.github.luben org.tukaani org.joda org.threeten org.antlr antlr com.itextpdf"
    " picocli joptsimple jline org.jline org.fusesource"
    /* Logging and monitoring. */
    " org.slf4j ch.qos io.micrometer io.prometheus io.opentelemetry com.codahale com.yammer"
    " org.HdrHistogram io.sentry brave zipkin2 datadog com.newrelic co.elastic org.jacoco"
    /* Bytecode, native code and tests. */
    " net.bytebuddy javassist org.objenesis org.reflections io.github.classgraph lombok jnr"
    " org.lwjgl org.bytedeco junit org.junit org.testng org.mockito org.hamcrest org.assertj"
    " org.opentest4j org.scalatest org.spockframework org.testcontainers org.robolectric sbt xsbt"
    /* Clojure's, which are compiled as they are loaded and so have no jar. */
    " nrepl cider ring compojure reitit cheshire hiccup taoensso manifold aleph malli next.jdbc"
    " clj_http potemkin integrant cognitect"
    /* Android's. */
    " androidx leakcanary shark curtains timber butterknife coil com.bumptech com.airbnb io.realm"
    " io.flutter org.chromium org.greenrobot ";

static const char *const LAUNCHERS[] = {
    "org.apache.catalina.",
    "org.eclipse.jetty.",
    "org.springframework.boot.",
    "org.jboss.modules.",
    "io.quarkus.",
    "io.vertx.",
    "io.ktor.server.",
    "play.core.server.",
    "weblogic.",
    "com.ibm.ws",
    "org.eclipse.equinox.",
    "org.apache.felix.",
    "org.apache.karaf.",
    "org.apache.spark.",
    "org.apache.flink.",
    "org.apache.storm.",
    "org.apache.hadoop.util.RunJar",
    "org.apache.hadoop.mapred.YarnChild",
    "org.apache.kafka.connect.",
    "org.apache.commons.daemon.",
    "org.tanukisoftware.",
    "org.apache.maven.surefire.",
    "org.apache.tools.ant.",
    "org.codehaus.plexus.classworlds.",
    "org.gradle.",
    "worker.org.gradle.",
    "xsbt.boot.",
    "sbt.",
    "com.intellij.rt.",
    "org.eclipse.jdt.internal.",
    "org.junit.",
    "junit.",
    "org.testng.",
    "org.scalatest.",
    "org.openjdk.jmh.",
    "clojure.main",
    "groovy.",
    "org.codehaus.groovy.",
    "scala.tools.",
    "dotty.tools.",
    "org.jetbrains.kotlin.runner.",
    "org.jruby.",
    "org.python.",
};

bool is_launcher(const char *class_name)
{
    for (size_t i = 0; i < COUNT_OF(LAUNCHERS); i++)
        if (starts_with(class_name, LAUNCHERS[i]))
            return true;
    return false;
}

static bool lists(const char *list, const char *word, size_t length)
{
    for (const char *at = list; length && (at = strchr(at + 1, *word));)
        if (at[-1] == ' ' && strncmp(at, word, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

/* FNV-1a. */
static uint64_t hash_span(const char *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * 0x100000001b3;
    return hash;
}

/* Segment i of a package runs from starts[i] to the dot before starts[i + 1]. */
struct segments {
    const char *name;
    size_t starts[MOST_SEGMENTS + 1];
    size_t count;
};

static struct segments split(const char *class_name)
{
    struct segments segments = {.name = class_name};
    /* What follows a `$` or a `/` may have dots that are no package's. */
    for (size_t i = 0; class_name[i] && !strchr("$/", class_name[i]); i++)
        if (class_name[i] == '.' && segments.count < MOST_SEGMENTS)
            segments.starts[++segments.count] = i + 1;
    return segments;
}

static size_t span_length(const struct segments *segments, size_t first, size_t end)
{
    return segments->starts[end] - segments->starts[first] - 1;
}

static bool is_among(const struct segments *segments, size_t first, size_t end, const char *list)
{
    return end <= segments->count &&
           lists(list, segments->name + segments->starts[first], span_length(segments, first, end));
}

static bool has_domain(const struct segments *segments)
{
    return segments->count >= 2 &&
           (span_length(segments, 0, 1) == 2 || is_among(segments, 0, 1, DOMAINS));
}

static size_t maker_length(const struct segments *segments)
{
    size_t count = 1;
    if (has_domain(segments))
        count =
            is_among(segments, 0, 2, UMBRELLAS) || is_among(segments, 1, 2, SECOND_LEVELS) ? 3 : 2;
    return segments->starts[MIN(count, segments->count)];
}

size_t java_namespace_length(const char *class_name)
{
    struct segments segments = split(class_name);
    return maker_length(&segments);
}

bool index_known_libraries(struct map *libraries, struct error *error)
{
    for (const char *word = LIBRARIES + 1; *word; word += strcspn(word, " ") + 1)
        if (!map_put(libraries, hash_span(word, strcspn(word, " ")), 0, error))
            return false;
    return true;
}

/* Whether a library's name, of at least so many segments, begins at one of them. */
static bool begins_library(const struct map *libraries, const struct segments *segments,
                           size_t first, size_t fewest)
{
    for (size_t end = first + fewest; end <= MIN(first + 3, segments->count); end++)
        if (map_get(libraries, hash_span(segments->name + segments->starts[first],
                                         span_length(segments, first, end))) != NONE)
            return true;
    return false;
}

struct package_facts read_package(const struct map *libraries, const char *class_name)
{
    struct segments segments = split(class_name);
    struct package_facts facts = {.maker = hash_span(class_name, maker_length(&segments)),
                                  .is_default = !segments.count,
                                  .has_domain = has_domain(&segments),
                                  .is_library = begins_library(libraries, &segments, 0, 1)};
    /* One word, as in com.acme.kafka, is as likely the application's code for that library. */
    for (size_t i = 0; i < segments.count && !facts.is_shaded; i++)
        facts.is_shaded = (i + 1 < segments.count && is_among(&segments, i, i + 1, SHADING)) ||
                          (i && !facts.is_library && begins_library(libraries, &segments, i, 2));
    return facts;
}

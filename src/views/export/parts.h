/* What the files of `holdfast export` share. Each writer leaves a failure to write in its stream.
 */
#pragma once

#include "render/bulk.h"
#include "views/view.h"

enum measure { MEASURE_ANY, MEASURE_RETAINED, MEASURE_LIVE, MEASURE_ALLOCATED, MEASURE_TIME };

struct export_options {
    unsigned format; /* a place in the table of export.c */
    enum measure measure;
    const char *name; /* of the snapshot, or NULL */
    bool strings;
};
DEFINE_OPTIONS(export_options)

/* profile.c: a heap by holder path, or a recording's allocations or time by stack. */
bool export_pprof(struct answer *answer, FILE *out);
bool export_folded(struct answer *answer, FILE *out);

/* heapsnapshot.c: any heap in V8's format, for Chrome DevTools. */
bool export_heapsnapshot(struct answer *answer, FILE *out);

/* hprof.c: a JVM's core as a plain dump, and the names of its locals. */
bool export_hprof(struct answer *answer, FILE *out);
bool has_hprof_companion(const struct answer *answer);
bool export_hprof_companion(struct answer *answer, FILE *out);

/* csv.c: a heap as tables for DuckDB or Spark. Each row begins with the snapshot's name. */
#define CLASSES_HEADER \
    "snapshot,name,count,shallow,retained,unreachable_count,unreachable_shallow\n"
#define OBJECTS_HEADER "snapshot,node,id,class,shallow,retained,dominator,reachability,label\n"
#define REFERENCES_HEADER "snapshot,source,target,kind,field,element,strength\n"
bool export_classes(struct answer *answer, FILE *out);
bool export_objects(struct answer *answer, FILE *out);
bool export_references(struct answer *answer, FILE *out);

/* chrome.c: a trace as a timeline in the Trace Event Format, which Perfetto and speedscope load. */
#define TIMELINE_BEGINNING "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
bool export_chrome(struct answer *answer, FILE *out);

/* For the formats that run to gigabytes. Any stream but standard output is a draft. */
static inline bool begin_bulk_export(const struct answer *answer, FILE *out, struct spool *spool,
                                     struct bulk *bulk)
{
    return spool_open(spool, out, out != stdout, answer->work->threads, answer->error) &&
           bulk_open(bulk, spool, answer->error);
}

/* A node has one number in the CSV tables and in a heap snapshot for DevTools, whose ids are too
 * short for addresses. */
static inline uint32_t exported_number(const struct heap *heap, uint32_t node)
{
    return node == heap->graph.root ? 0 : node + 1;
}

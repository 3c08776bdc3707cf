/* The parts of Node and V8 that the agent calls. These have not changed from Node 20 to 24, so one
 * build serves all and needs none of their headers. */
#pragma once

#include "node/cxx_symbol.h"

#include <stdbool.h>
#include <stddef.h>

/* An object's first word points two words into the table of its class. */
extern const void *const ENVIRONMENT_VTABLE[] FROM_NODE("_ZTVN4node11EnvironmentE");
extern const void *const WORKER_VTABLE[] FROM_NODE("_ZTVN4node6worker6WorkerE");

/* From any thread. It interrupts JavaScript, or wakes an idle event loop. */
void node_request_interrupt(void *environment, void (*callback)(void *), void *argument)
    FROM_NODE("_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_");

struct v8_heap_statistics {
    size_t total, executable, physical, available, used;
    size_t others[59]; /* with room to spare */
};

struct v8_output_stream {
    const struct v8_output_methods *methods;
};

struct v8_output_methods {
    void (*destroy)(struct v8_output_stream *);
    void (*destroy_and_free)(struct v8_output_stream *);
    void (*end)(struct v8_output_stream *);
    int (*chunk_size)(struct v8_output_stream *);
    int (*write)(struct v8_output_stream *, const char *bytes, int size); /* 1 aborts */
};

void *v8_current_isolate(void) FROM_NODE("_ZN2v87Isolate10GetCurrentEv");
void v8_heap_statistics(void *isolate, struct v8_heap_statistics *statistics)
    FROM_NODE("_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE");
void *v8_heap_profiler(void *isolate) FROM_NODE("_ZN2v87Isolate15GetHeapProfilerEv");
void *v8_take_snapshot(void *profiler, void *control, void *resolver, bool hide_internals,
                       bool capture_numbers)
    FROM_NODE("_ZN2v812HeapProfiler16TakeHeapSnapshotEPNS_15ActivityControlEPNS0_"
              "18ObjectNameResolverEbb");
void v8_serialize_snapshot(void *snapshot, struct v8_output_stream *stream, int format)
    FROM_NODE("_ZNK2v812HeapSnapshot9SerializeEPNS_12OutputStreamENS0_19SerializationFormatE");
void v8_delete_snapshot(void *snapshot) FROM_NODE("_ZN2v812HeapSnapshot6DeleteEv");

void *uv_default_loop(void) __attribute__((weak));
int uv_is_closing(const void *handle) __attribute__((weak));

int napi_get_named_property(void *env, void *object, const char *name, void **value)
    __attribute__((weak));
int napi_get_value_string_utf8(void *env, void *value, char *text, size_t size, size_t *length)
    __attribute__((weak));

static inline bool runtime_is_known(void)
{
    return ENVIRONMENT_VTABLE && WORKER_VTABLE && node_request_interrupt && v8_current_isolate &&
           v8_heap_statistics && v8_heap_profiler && v8_take_snapshot && v8_serialize_snapshot &&
           v8_delete_snapshot && uv_default_loop && uv_is_closing;
}

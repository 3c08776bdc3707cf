/* The parts of Node-API and V8 that the ledger calls. Node-API never changes, and these functions
 * of V8 have not from Node 20 to 24, so it needs no headers. A napi_value is a v8::Local. */
#pragma once

#include "node/cxx_symbol.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct napi_env *napi_env;
typedef struct napi_value *napi_value;
typedef struct napi_ref *napi_ref;

typedef enum { NAPI_OK = 0, NAPI_INVALID_ARG = 1, NAPI_GENERIC_FAILURE = 9 } napi_status;
typedef enum { NAPI_OBJECT = 6, NAPI_FUNCTION = 7 } napi_valuetype;

struct napi_node_version {
    uint32_t major, minor, patch;
};

napi_status napi_get_node_version(napi_env env, const struct napi_node_version **version);
napi_status napi_open_handle_scope(napi_env env, void **scope);
napi_status napi_close_handle_scope(napi_env env, void *scope);
napi_status napi_typeof(napi_env env, napi_value value, napi_valuetype *type);
napi_status napi_get_value_string_utf8(napi_env env, napi_value value, char *text, size_t size,
                                       size_t *length);
napi_status napi_add_env_cleanup_hook(napi_env env, void (*hook)(void *), void *argument);
napi_status napi_remove_env_cleanup_hook(napi_env env, void (*hook)(void *), void *argument);

struct v8_registers {
    void *pc, *sp, *fp, *lr, *callee_saved;
};

struct v8_sample {
    size_t frame_count;
    void *others[15]; /* with room to spare */
};

struct v8_location {
    int line, column; /* from 0 */
};

enum { V8_SCAVENGE = 1, V8_MINOR_MARKING = 2, V8_MARK_COMPACT = 4 };
typedef void v8_gc_callback(void *isolate, int type, int flags);

void *v8_isolate_if_any(void) FROM_NODE("_ZN2v87Isolate13TryGetCurrentEv");
void v8_sample_stack(void *isolate, const struct v8_registers *registers, void **frames,
                     size_t most, struct v8_sample *sample)
    FROM_NODE("_ZN2v87Isolate14GetStackSampleERKNS_13RegisterStateEPPvmPNS_10SampleInfoE");
void v8_before_gc(void *isolate, v8_gc_callback *callback, int types)
    FROM_NODE("_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_");
void v8_after_gc(void *isolate, v8_gc_callback *callback, int types)
    FROM_NODE("_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_");
void *v8_stack_trace(void *isolate, int most, int options)
    FROM_NODE("_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE");
int v8_frame_count(void *trace) FROM_NODE("_ZNK2v810StackTrace13GetFrameCountEv");
void *v8_frame_at(void *trace, void *isolate, uint32_t index)
    FROM_NODE("_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj");
struct v8_location v8_frame_location(void *frame) FROM_NODE("_ZNK2v810StackFrame11GetLocationEv");
napi_value v8_frame_function(void *frame) FROM_NODE("_ZNK2v810StackFrame15GetFunctionNameEv");
napi_value v8_frame_script(void *frame) FROM_NODE("_ZNK2v810StackFrame13GetScriptNameEv");
napi_value v8_constructor_name(napi_value object) FROM_NODE("_ZN2v86Object18GetConstructorNameEv");

static inline bool v8_is_known(void)
{
    return v8_isolate_if_any && v8_sample_stack && v8_before_gc && v8_after_gc && v8_stack_trace &&
           v8_frame_count && v8_frame_at && v8_frame_location && v8_frame_function &&
           v8_frame_script && v8_constructor_name;
}

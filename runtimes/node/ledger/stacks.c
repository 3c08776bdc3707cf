/* Asking V8 for a stack trace takes microseconds and allocates on its heap. Its profiler's sample
 * does neither, and has an address in each frame's code or bytecode. So the addresses are the key
 * to a cache of traces, which holds until a full collection moves or frees code. */
#include "node/ledger/stacks.h"

#include "common/macros.h"

#include <stdlib.h>

#define MOST_NATIVE_FRAMES 32
#define FULL_DEPTH 64
#define HIDDEN_FRAMES 3 /* of V8's own, which a sample has above the first of a trace */
#define CACHE_BITS 12
#define LONGEST_NAME 256
#define TRACE_OPTIONS 0xf /* line, column, script and function */

/* A thread runs one isolate. */
struct thread_state {
    uint64_t full_collections;
    bool is_collecting; /* so a finalizer is the caller, and nothing may be allocated */
    struct {
        uint64_t key;
        hf_stack stack;
    } rows[1 << CACHE_BITS];
};

static QUICK_THREAD_LOCAL struct thread_state *own;
static QUICK_THREAD_LOCAL bool is_exiting;

/* The hooks for the destructors of C++'s thread_local, which exit() runs before any others. glibc
 * has had the first since 2.18. On musl there is only the C++ library's. */
typedef int exit_hook(void (*destructor)(void *), void *argument, void *library);
__attribute__((weak)) exit_hook __cxa_thread_atexit_impl, __cxa_thread_atexit;
extern void *__dso_handle;

/* An addon's static objects are destroyed after V8 has been shut down. */
static void on_thread_exit(UNUSED void *argument)
{
    free(own);
    own = NULL;
    is_exiting = true;
}

static void before_collection(UNUSED void *isolate, UNUSED int type, UNUSED int flags)
{
    if (own)
        own->is_collecting = true;
}

static void after_collection(UNUSED void *isolate, int type, UNUSED int flags)
{
    if (own) {
        own->is_collecting = false;
        own->full_collections += type == V8_MARK_COMPACT;
    }
}

/* NULL unless V8 may be asked about this thread now. */
static void *usable_isolate(void)
{
    void *isolate = is_exiting ? NULL : v8_isolate_if_any();
    if (isolate && !own && (own = calloc(1, sizeof *own))) {
        int collections = V8_SCAVENGE | V8_MINOR_MARKING | V8_MARK_COMPACT;
        v8_before_gc(isolate, before_collection, collections);
        v8_after_gc(isolate, after_collection, collections);
        exit_hook *hook = __cxa_thread_atexit_impl ? __cxa_thread_atexit_impl : __cxa_thread_atexit;
        if (hook)
            hook(on_thread_exit, NULL, &__dso_handle);
    }
    return own && !own->is_collecting ? isolate : NULL;
}

static const char *text_of(napi_env env, napi_value string, char text[LONGEST_NAME])
{
    return string && napi_get_value_string_utf8(env, string, text, LONGEST_NAME, NULL) == NAPI_OK
               ? text
               : "";
}

static size_t read_trace(hf_recording *recording, napi_env env, void *isolate,
                         struct hf_site *sites, int depth)
{
    void *scope = NULL;
    if (napi_open_handle_scope(env, &scope) != NAPI_OK)
        return 0;
    void *trace = v8_stack_trace(isolate, depth, TRACE_OPTIONS);
    size_t count = 0;
    for (; trace && (int)count < depth && (int)count < v8_frame_count(trace); count++) {
        char name[LONGEST_NAME], file[LONGEST_NAME];
        void *frame = v8_frame_at(trace, isolate, (uint32_t)count);
        const char *function = text_of(env, v8_frame_function(frame), name);
        struct v8_location location = v8_frame_location(frame);
        sites[count] = (struct hf_site){0, location.line + 1, location.column + 1};
        hf_intern_method(recording, NULL, *function ? function : "(anonymous)",
                         text_of(env, v8_frame_script(frame), file), &sites[count].method);
    }
    napi_close_handle_scope(env, scope);
    return count;
}

static uint64_t hash_addresses(uint64_t hash, void *const *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ (uintptr_t)addresses[i]) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

hf_stack intern_caller(hf_recording *recording, napi_env env, const void *caller, bool is_full)
{
    void *addresses[MOST_NATIVE_FRAMES];
    void *sampled[FULL_DEPTH + HIDDEN_FRAMES];
    struct v8_sample sample = {0};
    int depth = is_full ? FULL_DEPTH : 1;
    size_t count = hf_native_stack(caller, addresses, MOST_NATIVE_FRAMES, NULL);
    void *isolate = usable_isolate();
    hf_stack stack = 0;
    if (isolate) {
        struct v8_registers here = {(void *)caller, &sample, __builtin_frame_address(0), NULL,
                                    NULL};
        v8_sample_stack(isolate, &here, sampled, (size_t)depth + HIDDEN_FRAMES, &sample);
    }
    if (!sample.frame_count) {
        hf_intern_stack(recording, addresses, count, NULL, 0, &stack);
        return stack;
    }
    uint64_t key = hash_addresses((own->full_collections + 1) << 48, addresses, count);
    key = hash_addresses(key, sampled, sample.frame_count);
    __auto_type row = &own->rows[key >> (64 - CACHE_BITS)];
    if (row->key != key) {
        struct hf_site sites[FULL_DEPTH];
        size_t site_count = read_trace(recording, env, isolate, sites, depth);
        hf_intern_stack(recording, addresses, count, sites, site_count, &row->stack);
        row->key = key;
    }
    return row->stack;
}

hf_name intern_class_of(hf_recording *recording, napi_env env, napi_value value)
{
    napi_valuetype type;
    char text[LONGEST_NAME];
    void *scope = NULL;
    hf_name name = 0;
    if (usable_isolate() && napi_typeof(env, value, &type) == NAPI_OK &&
        (type == NAPI_OBJECT || type == NAPI_FUNCTION) &&
        napi_open_handle_scope(env, &scope) == NAPI_OK) {
        hf_intern_name(recording, text_of(env, v8_constructor_name(value), text), &name);
        napi_close_handle_scope(env, scope);
    }
    return name;
}

#include "jvm/trace/tracing.h"

#include "common/notes.h"
#include "jvm/sites.h"
#include "jvm/trace/frame_sync.h"
#include "jvm/trace/installation.h"
#include "jvm/trace/selection.h"
#include "jvm/trace/state.h"
#include "jvm/trace/transformer.h"

#include <unistd.h>

#define TICK_MICROSECONDS 10000
#define TICKS_BETWEEN_REWRITES 20

struct trace_state trace;

static _Atomic(hf_listener *) tracer;

static const char *make_state(JNIEnv *jni)
{
    jvmtiCapabilities wanted = {
        .can_retransform_classes = 1, .can_tag_objects = 1, .can_get_constant_pool = 1};
    jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = transformer_on_class_file,
                                     .ClassPrepare = hooks_on_class_prepare,
                                     .ThreadEnd = strands_on_thread_end};
    struct hf_hub_options options = {sizeof options, .list_frames = frame_sync_list_frames};
    if (trace.hub)
        return NULL;
    jvmtiEnv *jvmti = trace.jvmti = trace.jvmti ? trace.jvmti : jvm_new_environment();
    if (!jvmti || (*jvmti)->AddCapabilities(jvmti, &wanted) ||
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_THREAD_END, NULL))
        return "this JVM does not let agents rewrite its classes";
    jvm_add_virtual_thread_capability(jvmti);
    strands_prepare(jni);
    if (!hooks_install(jni))
        return "this JVM refused the class of Holdfast's hooks; if another copy of Holdfast has "
               "traced it, use that one";
    return hf_hub_open(&options, &trace.hub) == HF_OK ? NULL : "the JVM's process is out of memory";
}

const char *tracing_prepare(JNIEnv *jni, const struct recorder *recorder)
{
    const char *failure = make_state(jni);
    if (failure)
        return failure;
    selection_begin(recorder);
    return transformer_start(jni) ? NULL : "this JVM does not let agents rewrite its classes";
}

static void drain_and_refresh(JNIEnv *jni, void *generation)
{
    for (; jni; usleep(TICK_MICROSECONDS)) {
        USING_RECORDER(recorder);
        if (!recorder || recorder->generation != (uintptr_t)generation)
            return;
        if (hf_recording_drain(recorder->recording) == HF_IO_ERROR) {
            /* Nothing more can be written, so the program may as well have its speed back. */
            trace.generation = 0;
            transformer_stop(jni);
            return;
        }
        if (++trace.tick % TICKS_BETWEEN_REWRITES == 0 &&
            atomic_exchange(&trace.has_stale_classes, false)) {
            transformer_refresh(jni);
            site_cache_clear(recorder->sites);
        }
    }
}

const char *tracing_start(JNIEnv *jni, const struct recorder *recorder)
{
    hf_listener *listener = NULL;
    if (hf_trace(trace.hub, recorder->recording, EVERYTHING_IT_SEES, &listener) != HF_OK)
        return "the JVM could not begin the trace";
    tracer = listener;
    if (!jvm_start_thread("Holdfast tracer", drain_and_refresh,
                          (void *)(uintptr_t)recorder->generation))
        return "the JVM could not start a thread";
    if (*recorder->settings.trace)
        strands_seed(jni);
    trace.generation = recorder->generation;
    return NULL;
}

void tracing_end(JNIEnv *jni)
{
    hf_listener *listener = atomic_exchange(&tracer, NULL);
    trace.generation = 0;
    if (!listener)
        return;
    hf_unlisten(listener);
    strands_drop_idle();
    selection_offer_candidates(jni);
}

void tracing_undo(JNIEnv *jni)
{
    if (trace.hub)
        transformer_stop(jni);
}

uint32_t tracing_method_count(void)
{
    return selection.method_count;
}

const char *tracing_unmatched(void)
{
    for (size_t i = 0; i < selection.count; i++)
        if (!selection.patterns[i].has_matched)
            return selection.patterns[i].text;
    return "";
}

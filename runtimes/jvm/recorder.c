#include "jvm/recorder.h"

#include "jvm/allocations.h"
#include "jvm/references.h"
#include "jvm/roots/collections.h"
#include "jvm/sites.h"
#include "jvm/trace/tracing.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LANES 32

/* Held by whoever starts or stops, from the start's beginning to the stop's end. */
static atomic_bool claimed;

static struct recorder recorder;
static atomic_bool open_to_hooks;

/* Threads count themselves in on separate cache lines. */
static struct {
    _Alignas(64) atomic_int inside;
} lanes[LANES];

static atomic_int *own_lane(void)
{
    static atomic_uint next;
    static QUICK_THREAD_LOCAL atomic_int *lane;
    if (!lane)
        lane = &lanes[next++ % LANES].inside;
    return lane;
}

const struct recorder *recorder_enter(void)
{
    atomic_int *lane = own_lane();
    ++*lane;
    if (open_to_hooks)
        return &recorder;
    --*lane;
    return NULL;
}

void recorder_leave(const struct recorder *const *entered)
{
    if (*entered)
        atomic_fetch_sub_explicit(own_lane(), 1, memory_order_release);
}

static const char *open_file(const struct settings *settings)
{
    static char failure[256];
    SCOPED(jvm_release) char *name = NULL;
    SCOPED(jvm_release) char *version = NULL;
    SCOPED(jvm_release) char *home = NULL;
    (*jvm.jvmti)->GetSystemProperty(jvm.jvmti, "java.vm.name", &name);
    (*jvm.jvmti)->GetSystemProperty(jvm.jvmti, "java.vm.version", &version);
    (*jvm.jvmti)->GetSystemProperty(jvm.jvmti, "java.home", &home);
    char text[HF_LONGEST_NAME];
    snprintf(text, sizeof text, "%s %s", name ? name : "JVM", version ? version : "");
    struct hf_recording_options options = {sizeof options,
                                           settings->output,
                                           text,
                                           "java",
                                           settings->bounded ? HF_RECORDING_BOUNDED : 0,
                                           .file_limit = settings->file_limit};
    hf_status status = hf_recording_open(&options, &recorder.recording);
    if (status != HF_OK) {
        snprintf(failure, sizeof failure, "the JVM cannot write the recording: %s",
                 status == HF_IO_ERROR ? strerror(errno) : hf_status_text(status));
        return failure;
    }
    snprintf(text, sizeof text, "%s/", home ? home : "");
    if (home)
        hf_record_runtime_path(recorder.recording, text);
    return NULL;
}

static const char *begin(JNIEnv *jni, const struct settings *settings)
{
    recorder = (struct recorder){.settings = *settings, .generation = recorder.generation + 1};
    recorder.settings.output = NULL;
    const char *failure = settings->allocs ? allocations_claim() : NULL;
    if (failure || (failure = open_file(settings)))
        return failure;
    if (!(recorder.sites = site_cache_create()))
        return "the JVM's process is out of memory";
    /* First, since sites are remembered by their locations, which rewriting changes. */
    if (settings_trace(settings) && (failure = tracing_prepare(jni, &recorder)))
        return failure;
    if (settings->refs && (failure = references_start(jni, &recorder)))
        return failure;
    open_to_hooks = true;
    if (settings_trace(settings) && (failure = tracing_start(jni, &recorder)))
        return failure;
    if (settings->roots && (failure = collections_start(&recorder)))
        return failure;
    return settings->allocs ? allocations_start(&recorder) : NULL;
}

const char *recorder_start(JNIEnv *jni, const struct settings *settings)
{
    if (atomic_exchange(&claimed, true))
        return "this JVM is being recorded already; end that recording first";
    const char *failure = begin(jni, settings);
    if (failure)
        recorder_stop(jni);
    return failure;
}

void recorder_stop(JNIEnv *jni)
{
    if (recorder.settings.allocs)
        allocations_settle(jni, &recorder);
    if (settings_trace(&recorder.settings))
        tracing_end(jni);
    if (recorder.settings.roots)
        collections_stop();
    open_to_hooks = false;
    for (size_t i = 0; i < LANES; i++)
        while (lanes[i].inside)
            usleep(1000);
    if (settings_trace(&recorder.settings))
        tracing_undo(jni);
    if (recorder.settings.refs)
        references_stop(jni);
    if (recorder.settings.allocs)
        allocations_stop(jni);
    hf_recording_close(recorder.recording);
    free(recorder.sites);
    claimed = false;
}

/* Daemon threads run on, so nothing is freed. */
void recorder_finish_at_exit(JNIEnv *jni)
{
    USING_RECORDER(current);
    if (!current)
        return;
    if (current->settings.allocs)
        allocations_settle(jni, current);
    if (settings_trace(&current->settings))
        tracing_end(jni);
    if (current->settings.roots)
        collections_stop();
    hf_recording_stop(current->recording);
}

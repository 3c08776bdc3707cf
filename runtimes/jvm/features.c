#include "jvm/features.h"

#include "jvm/allocations.h"
#include "jvm/jni_ledger.h"
#include "jvm/roots/gc_listener.h"
#include "jvm/sites.h"
#include "jvm/trace/tracing.h"

static struct recorder *recorder; /* while it is claimed */

static const char *begin(JNIEnv *jni, const struct settings *settings)
{
    const char *failure = settings->allocs ? allocations_claim() : NULL;
    if (failure || (failure = recorder_open_file(settings)))
        return failure;
    if (!(recorder->sites = site_cache_create()))
        return "the JVM's process is out of memory";
    /* First, since sites are remembered by their locations, which rewriting changes. */
    if (settings_trace(settings) && (failure = tracing_prepare(jni, recorder)))
        return failure;
    if (settings->refs && (failure = jni_ledger_start(jni, recorder)))
        return failure;
    recorder_admit_hooks();
    if (settings_trace(settings) && (failure = tracing_start(jni, recorder)))
        return failure;
    if (settings->roots && (failure = gc_listener_start(recorder)))
        return failure;
    return settings->allocs ? allocations_start(recorder) : NULL;
}

const char *features_start(JNIEnv *jni, const struct settings *settings)
{
    struct recorder *claimed = recorder_claim(settings);
    if (!claimed)
        return "this JVM is being recorded already; end that recording first";
    recorder = claimed;
    const char *failure = begin(jni, settings);
    if (failure)
        features_stop(jni);
    return failure;
}

static void write_last_events(JNIEnv *jni, const struct recorder *current)
{
    if (current->settings.allocs)
        allocations_settle(jni, current);
    if (settings_trace(&current->settings))
        tracing_end(jni);
    if (current->settings.roots)
        gc_listener_stop();
}

void features_stop(JNIEnv *jni)
{
    write_last_events(jni, recorder);
    recorder_shut_out_hooks();
    if (settings_trace(&recorder->settings))
        tracing_undo(jni);
    if (recorder->settings.refs)
        jni_ledger_stop(jni);
    if (recorder->settings.allocs)
        allocations_stop(jni);
    free(recorder->sites);
    recorder_release();
}

/* Daemon threads run on, so nothing is freed. */
void features_finish_at_exit(JNIEnv *jni)
{
    USING_RECORDER(current);
    if (!current)
        return;
    write_last_events(jni, current);
    hf_recording_stop(current->recording);
}

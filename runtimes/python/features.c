#include "python/features.h"

#include "python/allocs/samples.h"
#include "python/allocs/sampling.h"
#include "python/blocks.h"
#include "python/control.h"
#include "python/heap/object_scan.h"
#include "python/ledger/instances.h"
#include "python/ledger/watches.h"
#include "python/modules.h"
#include "python/names.h"
#include "python/recorder.h"
#include "python/trace/tracing.h"

bool features_prepare(void)
{
    static bool is_prepared;
    if (!is_prepared)
        modules_prepare();
    return is_prepared = is_prepared || (names_prepare() && object_scan_prepare());
}

void features_start(void)
{
    const struct settings *settings = &recorder.settings;
    if (!settings_parse(getenv(SETTINGS_VARIABLE), &recorder.settings) ||
        (settings->roots && !settings_want_events(settings)))
        return;
    /* No thread drains a bounded recording here, so the trace waits for the file. */
    struct hf_recording_options options = {sizeof options, settings->output, runtime_name(),
                                           "python", .file_limit = settings->file_limit};
    if (hf_recording_open(&options, &recorder.recording) != HF_OK)
        return;
    recorder.settings.output = NULL;
    blocks_follow();
    if (settings->allocs)
        sampling_start();
    if (settings->refs)
        watches_prepare();
    if (*settings->type)
        instances_start();
    if (settings_trace(settings))
        tracing_start();
    control_start();
}

/* Daemon threads may run on, so the handle is never freed. */
void features_finish(void)
{
    if (!recorder.recording)
        return;
    control_stop();
    sampling_stop();
    tracing_stop();
    instances_stop();
    watches_end_all();
    hf_recording_stop(recorder.recording);
    recorder.recording = NULL;
}

/* The recording's file is shared with the program. */
bool features_freeze(void)
{
    recorder.recording = NULL;
    recorder.original = getppid();
    sampling_mute();
    return samples_freeze() && blocks_are_at_rest();
}

/* A child that inherited the listener would keep its parent from having that name again. */
static size_t forks_under_way;

void features_before_fork(void)
{
    forks_under_way++;
    control_stop();
}

void features_after_fork(bool is_child)
{
    forks_under_way = is_child ? 0 : forks_under_way - 1;
    if (!recorder.recording)
        return;
    if (is_child)
        watches_forget();
    if (!forks_under_way)
        control_start();
}

#include "python/trace/tracing.h"

#include "python/trace/reports.h"

#include "common/notes.h"
#include "python/recorder.h"

static hf_listener *tracer;

static void confess(const char *reason)
{
    warn("%s: %s", runtime_name(), reason);
    note_caveat(recorder.recording, &(struct hf_symbol){.class_name = runtime_name()}, reason,
                false);
}

static void set_level(UNUSED void *context, hf_level level)
{
    const char *failure = hooks_for_tracing(level != HF_LEVEL_NONE);
    if (failure)
        confess(failure);
}

void tracing_start(void)
{
    const struct settings *settings = &recorder.settings;
    struct hf_hub_options options = {sizeof options, .set_level = set_level};
    if (*settings->watch || settings->events == TRACE_FIELDS)
        confess("it has no events for fields");
    if (!PYTHON_FROM(12) && settings->events & (TRACE_BRANCHES | TRACE_INVOKES))
        confess("it has no events for branches or invokes, which came with 3.12");
    if (!*settings->trace)
        return;
    if (!functions_prepare() || !reports_prepare() || hf_hub_open(&options, &hub) != HF_OK ||
        hf_trace(hub, recorder.recording, EVERYTHING_IT_SEES, &tracer) != HF_OK ||
        hf_request_level(hub, &tracer, settings->events ? HF_LEVEL_FULL : HF_LEVEL_CALLS) != HF_OK)
        confess("there is no memory for a trace");
}

/* Threads still have their strands, so the hub is never closed. */
void tracing_stop(void)
{
    if (!tracer)
        return;
    hf_request_level(hub, &tracer, HF_LEVEL_NONE);
    hf_unlisten(tracer);
    tracer = NULL;
    hub = NULL;
    functions_offer_candidates();
}

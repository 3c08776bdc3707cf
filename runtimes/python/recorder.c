#include "python/recorder.h"

#include "python/blocks.h"
#include "python/control.h"
#include "python/ledger/instances.h"
#include "python/ledger/watches.h"
#include "python/names.h"
#include "python/trace/tracing.h"

#define USUAL_DEPTH 32
#define FULL_DEPTH 128

struct recorder recorder;

const char *runtime_name(void)
{
    static char name[32];
    snprintf(name, sizeof name, "CPython %lu.%lu.%lu", Py_Version >> 24, Py_Version >> 16 & 0xff,
             Py_Version >> 8 & 0xff);
    return name;
}

void warn(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "holdfast: %s\n", text);
}

void recorder_start(void)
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
    if (settings->allocs || !(settings->refs || settings_trace(settings)))
        blocks_follow();
    if (settings->refs)
        watches_prepare();
    if (*settings->type)
        instances_start();
    if (settings_trace(settings))
        tracing_start();
    control_start();
}

/* Daemon threads may run on, so the handle is never freed. */
void recorder_finish(void)
{
    if (!recorder.recording)
        return;
    control_stop();
    tracing_stop();
    instances_stop();
    watches_end_all();
    hf_recording_stop(recorder.recording);
    recorder.recording = NULL;
}

/* A child that inherited the listener would keep its parent from having that name again. */
static size_t forks_under_way;

void recorder_before_fork(void)
{
    forks_under_way++;
    control_stop();
}

void recorder_after_fork(bool is_child)
{
    forks_under_way = is_child ? 0 : forks_under_way - 1;
    if (!recorder.recording)
        return;
    if (is_child)
        watches_forget();
    if (!forks_under_way)
        control_start();
}

hf_stack intern_stack(void *const *addresses, size_t count)
{
    struct hf_site sites[FULL_DEPTH];
    size_t most = recorder.settings.full_stacks ? FULL_DEPTH : USUAL_DEPTH;
    size_t depth = 0;
    const PyThreadState *thread = running_thread();
    for (frame_t *frame = thread ? top_frame(thread) : NULL; frame && depth < most;
         frame = whole_frame(frame->previous), depth++) {
        PyCodeObject *code = frame_code(frame);
        name_buffer module, name, file;
        sites[depth] = (struct hf_site){0, PyCode_Addr2Line(code, frame_location(frame)),
                                        frame_location(frame)};
        hf_intern_method(recorder.recording, text_of(module_name(frame->f_globals), module),
                         text_of(code->co_qualname, name), text_of(code->co_filename, file),
                         &sites[depth].method);
    }
    hf_stack stack = 0;
    hf_intern_stack(recorder.recording, addresses, count, sites, depth, &stack);
    return stack;
}

#include "jvm/recorder.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LANES 32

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

const char *recorder_open_file(const struct settings *settings)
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

struct recorder *recorder_claim(const struct settings *settings)
{
    if (atomic_exchange(&claimed, true))
        return NULL;
    recorder = (struct recorder){.settings = *settings, .generation = recorder.generation + 1};
    recorder.settings.output = NULL;
    return &recorder;
}

void recorder_admit_hooks(void)
{
    open_to_hooks = true;
}

void recorder_shut_out_hooks(void)
{
    open_to_hooks = false;
    for (size_t i = 0; i < LANES; i++)
        while (lanes[i].inside)
            usleep(1000);
}

void recorder_release(void)
{
    hf_recording_close(recorder.recording);
    claimed = false;
}

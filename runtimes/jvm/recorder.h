/* The JVM's one recording, and the gate by which hooks on any thread use it. A hook counts itself
 * in and out, so that the recording can be closed once the last has left. It knows nothing of what
 * is recorded: that is features.h. */
#pragma once

#include "common/settings.h"
#include "jvm/jvm.h"

struct site_cache;

struct recorder {
    hf_recording *recording;
    struct settings settings; /* without the output */
    uint32_t generation;      /* tells what is remembered of this recording from an earlier one's */
    struct site_cache *sites;
};

/* These are for whoever starts and stops a recording, in this order. The first gives NULL if there
 * is one already, and the second why it failed, or NULL. */
struct recorder *recorder_claim(const struct settings *settings);
const char *recorder_open_file(const struct settings *settings);
void recorder_admit_hooks(void);
void recorder_shut_out_hooks(void); /* returns when the last has left */
void recorder_release(void);

/* NULL if there is no recording. Otherwise it lasts until `recorder_leave`. */
const struct recorder *recorder_enter(void);
void recorder_leave(const struct recorder *const *entered);

#define USING_RECORDER(name) SCOPED(recorder_leave) const struct recorder *name = recorder_enter()

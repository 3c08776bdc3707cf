/* What the files that trace share. It is made once, and lasts as long as the hooks' class. */
#pragma once

#include "jvm/jvm.h"

#include <stdatomic.h>

struct trace_state {
    jvmtiEnv *jvmti; /* its tags are on classes and their loaders */
    hf_hub *hub;
    _Atomic uint32_t generation; /* of the recording that hooks report to, or 0 */
    _Atomic uint32_t tick;       /* rises every few milliseconds while they do */
    atomic_bool has_stale_classes;
};

extern struct trace_state trace;

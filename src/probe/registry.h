/* The process's open recordings, for the two things that concern them all: the end of a thread,
 * and fork. */
#pragma once

#include "probe/recorder.h"

/* Installs the handlers, the first time. False if the process has no room for them. */
bool registry_prepare(void);

void registry_add(hf_recording *recording);
void registry_remove(hf_recording *recording);

/* Gives the calling thread its serial, and has its streams freed when it ends. */
void registry_watch_thread(void);

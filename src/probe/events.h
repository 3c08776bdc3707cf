/* Events, each appended to the stream of the thread that records it. */
#pragma once

#include "probe/recorder.h"

/* Seals the calling thread's stream, if it has one, and frees it for another thread. */
void events_end_thread(hf_recording *recording);

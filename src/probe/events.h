/* Events, each appended to the stream of the thread that records it. */
#pragma once

#include "probe/recorder.h"

#define LONGEST_EVENT ((size_t)HF_MOST_COLUMNS * HFR_LONGEST_NUMBER)

/* Whether `this_thread.stream` is the thread's in this recording. */
HOT_INLINE bool events_have_stream(const hf_recording *recording)
{
    return this_thread.ticket == atomic_load_explicit(recording->ticket, memory_order_relaxed);
}

/* On success the thread has a stream, with room for an event. */
hf_status events_make_room(hf_recording *recording);

/* Seals the calling thread's stream, if it has one, and frees it for another thread. */
void events_end_thread(hf_recording *recording);

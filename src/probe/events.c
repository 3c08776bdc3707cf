#include "probe/events.h"

#include "probe/definitions.h"
#include "probe/registry.h"

_Static_assert(LONGEST_EVENT <= SHORT_RECORD, "an event's size is one byte");

/* Needs the lock. The owner 0 finds a free stream. */
static struct stream *stream_owned_by(hf_recording *recording, uint64_t owner)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (recording->streams[i].owner == owner)
            return &recording->streams[i];
    return NULL;
}

/* Needs the lock. */
static hf_status take_free_stream(hf_recording *recording, struct stream **taken)
{
    struct stream *stream = stream_owned_by(recording, 0);
    if (!stream && recording->stream_count == MOST_STREAMS)
        return HF_NO_MEMORY;
    if (!stream)
        stream = &recording->streams[recording->stream_count++];
    uint32_t thread = ++recording->defined[HFR_THREAD];
    int failure = definitions_add_thread(recording, thread, 0);
    if (!failure)
        failure = stream_start(stream, &recording->output, HFR_FOR_EVENTS,
                               recording->bounded ? BOUNDED_STREAM_BLOCKS : 1, thread,
                               clock_ticks(recording->clock));
    stream->owner = failure ? 0 : this_thread.serial;
    *taken = stream;
    return recorder_check(recording, failure);
}

/* On success `this_thread.stream` is the thread's in this recording. */
static hf_status find_own_stream(hf_recording *recording, const struct guest_visit *visit)
{
    /* Read first, so that a stop from here on makes it stale. */
    uint64_t ticket = *recording->ticket;
    hf_status status = recorder_admit(recording, visit);
    if (status != HF_OK || this_thread.ticket == ticket)
        return status;
    registry_watch_thread();
    pthread_mutex_lock(&recording->lock);
    struct stream *stream = stream_owned_by(recording, this_thread.serial);
    if (!stream)
        status = take_free_stream(recording, &stream);
    pthread_mutex_unlock(&recording->lock);
    if (status == HF_OK) {
        this_thread.stream = stream;
        this_thread.ticket = ticket;
    }
    return status;
}

/* Returns the failure that it is given, or else its own. */
static int keep_time(hf_recording *recording, int failure)
{
    if (!failure && pthread_mutex_trylock(&recording->lock) == 0) {
        failure = definitions_keep_time(recording);
        pthread_mutex_unlock(&recording->lock);
    }
    return failure;
}

static hf_status make_own_room(hf_recording *recording, const struct guest_visit *visit)
{
    hf_status status = find_own_stream(recording, visit);
    if (status != HF_OK)
        return status;
    int failure = stream_make_room(this_thread.stream, &recording->output, LONGEST_EVENT);
    return recorder_check(recording, keep_time(recording, failure));
}

hf_status events_make_room(hf_recording *recording)
{
    GUEST_VISIT(visit);
    return make_own_room(recording, &visit);
}

hf_status hf_recording_drain(hf_recording *recording)
{
    if (!recording)
        return HF_BAD_ARGUMENT;
    GUEST_VISIT(visit);
    hf_status status = recorder_admit(recording, &visit);
    if (status != HF_OK || atomic_exchange(&recording->draining, true))
        return status;
    pthread_mutex_lock(&recording->lock);
    size_t count = recording->stream_count;
    pthread_mutex_unlock(&recording->lock);
    int failure = 0;
    for (size_t i = 0; !failure && i < count; i++)
        failure = stream_drain(&recording->streams[i], &recording->output);
    recording->draining = false;
    return recorder_check(recording, keep_time(recording, failure));
}

__attribute__((noinline)) static hf_status record_slowly(hf_recording *recording, hf_event event,
                                                         const uint64_t *values, size_t count)
{
    GUEST_VISIT(visit);
    hf_status status = make_own_room(recording, &visit);
    if (status == HF_OK)
        block_add_values(&this_thread.stream->writer, event, clock_ticks(recording->clock), values,
                         count);
    else
        recorder_count_loss(recording, LOST_EVENT);
    return status;
}

HOT_INLINE bool fits_its_kind(const hf_recording *recording, hf_event event, size_t count)
{
    uint32_t index = event - HFR_FIRST_DEFINED_EVENT;
    return index < MOST_EVENT_KINDS && count <= HF_MOST_COLUMNS &&
           atomic_load_explicit(&recording->columns_plus_one[index], memory_order_relaxed) ==
               count + 1;
}

hf_status hf_record(hf_recording *recording, hf_event event, const uint64_t *values, size_t count)
{
    if (UNLIKELY(!recording || !fits_its_kind(recording, event, count) || (count && !values)))
        return HF_BAD_ARGUMENT;
    if (UNLIKELY(this_thread.busy))
        return record_slowly(recording, event, values, count);
    guest_set_busy(true);
    bool ready =
        events_have_stream(recording) && block_has_room(&this_thread.stream->writer, LONGEST_EVENT);
    if (LIKELY(ready))
        block_add_values(&this_thread.stream->writer, event, clock_ticks(recording->clock), values,
                         count);
    guest_set_busy(false);
    return LIKELY(ready) ? HF_OK : record_slowly(recording, event, values, count);
}

hf_status hf_record_thread_name(hf_recording *recording, const char *name)
{
    hf_name interned = 0;
    hf_status status = name ? hf_intern_name(recording, name, &interned) : HF_BAD_ARGUMENT;
    if (status != HF_OK)
        return status;
    GUEST_VISIT(visit);
    status = find_own_stream(recording, &visit);
    if (status != HF_OK)
        return status;
    pthread_mutex_lock(&recording->lock);
    int failure =
        definitions_add_thread(recording, this_thread.stream->writer.block->thread, interned);
    pthread_mutex_unlock(&recording->lock);
    return recorder_check(recording, failure);
}

void events_end_thread(hf_recording *recording)
{
    pthread_mutex_lock(&recording->lock);
    struct stream *stream = stream_owned_by(recording, this_thread.serial);
    /* Unless its records are sealed, the buffer is their only copy and cannot be used again. */
    if (stream && recording->phase == RECORDER_RUNNING &&
        recorder_check(recording, stream_seal(stream, &recording->output)) == HF_OK)
        stream->owner = 0;
    pthread_mutex_unlock(&recording->lock);
}

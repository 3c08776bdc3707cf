#include "probe/definitions.h"

#include "probe/modules.h"

#include <sys/syscall.h>
#include <unistd.h>

#define MOST_KEY_PARTS 3

/* Two points this far apart give the counter's rate to about one part in ten thousand. */
#define FIRST_CLOCK_POINT_NS 200000

static int add_record(hf_recording *recording, uint32_t kind, const struct iovec *parts,
                      size_t count)
{
    struct stream *stream = &recording->definitions;
    int failure = stream_make_room(stream, &recording->output, size_of_parts(parts, count));
    if (!failure)
        block_add_parts(&stream->writer, kind, clock_ticks(recording->clock), parts, count);
    return failure;
}

static int add_numbered(hf_recording *recording, uint32_t kind, uint32_t number,
                        const struct iovec *rest, size_t count)
{
    uint8_t head[HFR_LONGEST_NUMBER];
    struct iovec parts[1 + MOST_KEY_PARTS] = {part_between(head, put_number(head, number))};
    memcpy(parts + 1, rest, count * sizeof *rest);
    return add_record(recording, kind, parts, 1 + count);
}

int definitions_add_thread(hf_recording *recording, uint32_t thread, hf_name name)
{
    uint8_t bytes[2 * HFR_LONGEST_NUMBER];
    struct iovec rest =
        part_between(bytes, put_number(put_number(bytes, (uint64_t)syscall(SYS_gettid)), name));
    return add_numbered(recording, HFR_THREAD, thread, &rest, 1);
}

static uint64_t age_of(const hf_recording *recording)
{
    return clock_nanoseconds(CLOCK_MONOTONIC) - recording->header.start.nanoseconds;
}

int definitions_add_clock_point(hf_recording *recording)
{
    struct clock_point point = clock_take_point(recording->clock);
    uint8_t bytes[2 * HFR_LONGEST_NUMBER];
    struct iovec body =
        part_between(bytes, put_number(put_number(bytes, point.ticks), point.nanoseconds));
    recording->last_clock_point = point.nanoseconds - recording->header.start.nanoseconds;
    return add_record(recording, HFR_CLOCK_POINT, &body, 1);
}

int definitions_keep_time(hf_recording *recording)
{
    bool due = age_of(recording) / 2 >= recording->last_clock_point;
    return due ? definitions_add_clock_point(recording) : 0;
}

int definitions_begin(hf_recording *recording)
{
    int failure = stream_start(&recording->definitions, &recording->output, HFR_FOR_DEFINITIONS, 1,
                               0, recording->header.start.ticks);
    for (const struct interned *entry = NULL;
         !failure && (entry = intern_table_next(&recording->interned, entry));)
        failure = add_numbered(recording, entry->kind, entry->number,
                               &(struct iovec){(void *)entry->bytes, entry->size}, 1);
    uint64_t age = age_of(recording);
    if (age < FIRST_CLOCK_POINT_NS)
        nanosleep(&(struct timespec){.tv_nsec = (long)(FIRST_CLOCK_POINT_NS - age)}, NULL);
    return failure ? failure : definitions_add_clock_point(recording);
}

static hf_status define(hf_recording *recording, const struct intern_key *key, uint32_t *number)
{
    uint32_t next = recording->defined[key->kind] + 1;
    if (!intern_table_has_room(&recording->interned, key) ||
        (key->kind == HFR_EVENT_KIND && next == HFR_FIRST_DEFINED_EVENT + MOST_EVENT_KINDS))
        return HF_NO_MEMORY;
    int failure = add_numbered(recording, key->kind, next, key->parts, key->part_count);
    if (failure)
        return recorder_check(recording, failure);
    intern_table_add(&recording->interned, key, next);
    *number = recording->defined[key->kind] = next;
    return HF_OK;
}

hf_status definitions_intern_admitted(hf_recording *recording, const struct intern_key *key,
                                      uint32_t *number)
{
    pthread_mutex_lock(&recording->lock);
    *number = intern_table_find(&recording->interned, key);
    hf_status status = *number ? HF_OK : define(recording, key, number);
    pthread_mutex_unlock(&recording->lock);
    return status;
}

hf_status definitions_intern(hf_recording *recording, const struct intern_key *key,
                             uint32_t *number)
{
    *number = intern_table_find(&recording->interned, key);
    if (*number)
        return HF_OK;
    GUEST_VISIT(visit);
    hf_status status = recorder_admit(recording, &visit);
    if (status == HF_OK && key->kind == HFR_STACK)
        modules_define_new(recording);
    if (status == HF_OK)
        status = definitions_intern_admitted(recording, key, number);
    if (status != HF_OK)
        recorder_count_loss(recording, LOST_DEFINITION);
    return status;
}

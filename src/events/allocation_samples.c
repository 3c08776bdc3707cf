#include "events/allocation_samples.h"

#include "common/event_names.h"

#include <stdlib.h>

struct sample {
    uint64_t number;
    uint64_t ticks;
    uint64_t bytes;
    uint64_t size;
    uint32_t row;
};

struct follower {
    struct survival *survival;
    uint64_t allocation_event;
    uint64_t death_event;
    uint64_t collection_event;
    struct map row_by_key;
    ARRAY(struct sample) samples;
    u64_array deaths;
    uint64_t judged;
    uint64_t last_ticks;
};

static void follower_free(struct follower *follower)
{
    map_free(&follower->row_by_key);
    array_free(&follower->samples);
    array_free(&follower->deaths);
}

static bool take_allocation(struct follower *follower, struct event *event, struct error *error)
{
    struct survival *survival = follower->survival;
    struct survivors made = {.stack = body_small_number(&event->values)};
    made.class_name = body_small_number(&event->values);
    uint64_t key = pair_key(made.stack, made.class_name);
    struct sample sample = {.ticks = event->ticks, .row = map_get(&follower->row_by_key, key)};
    if (sample.row == NONE) {
        sample.row = (uint32_t)survival->rows.count;
        if (!array_push(&survival->rows, error, made) ||
            !map_put(&follower->row_by_key, key, sample.row, error))
            return false;
    }
    sample.size = body_number(&event->values);
    double allocated = (double)body_number(&event->values);
    survival->rows.at[sample.row].allocated_bytes += allocated;
    survival->rows.at[sample.row].allocated_objects += allocated / (double)MAX(sample.size, 1);
    sample.bytes = body_number(&event->values);
    sample.number = body_number(&event->values);
    survival->samples++;
    survival->not_followed += sample.bytes && !sample.number;
    return !sample.number || array_push(&follower->samples, error, sample);
}

static bool take(void *context, struct event *event, struct error *error)
{
    struct follower *follower = context;
    follower->last_ticks = event->ticks;
    if (event->kind == follower->allocation_event)
        return take_allocation(follower, event, error);
    if (event->kind == follower->death_event)
        return array_push(&follower->deaths, error, body_number(&event->values));
    if (event->kind == follower->collection_event) {
        follower->judged = body_number(&event->values);
        follower->survival->collections++;
    }
    return true;
}

static bool has_died(const struct follower *follower, const struct sample *sample)
{
    return follower->deaths.count && bsearch(&sample->number, follower->deaths.at,
                                             follower->deaths.count, sizeof(uint64_t), compare_u64);
}

bool survival_read(struct survival *survival, const struct recorded *recorded, struct error *error)
{
    SCOPED(follower_free)
    struct follower follower = {survival, recorded_kind(recorded, ALLOCATION_EVENT),
                                recorded_kind(recorded, DEATH_EVENT),
                                .collection_event = recorded_kind(recorded, COLLECTION_EVENT)};
    survival->present = follower.allocation_event != UINT64_MAX;
    if (!recorded_visit(recorded, take, &follower, error))
        return false;
    array_sort(&follower.deaths, compare_u64);
    survival->duration = nanoseconds_at(&recorded->definitions, follower.last_ticks);
    for (size_t i = 0; i < follower.samples.count; i++) {
        const struct sample *sample = &follower.samples.at[i];
        struct survivors *row = &survival->rows.at[sample->row];
        double bytes = has_died(&follower, sample) ? 0 : (double)sample->bytes;
        if (bytes == 0 || sample->number > follower.judged) {
            survival->unjudged_bytes += bytes;
            continue;
        }
        uint64_t born = nanoseconds_at(&recorded->definitions, sample->ticks);
        uint64_t age = survival->duration - MIN(born, survival->duration);
        row->live_samples++;
        row->live_bytes += bytes;
        row->live_objects += bytes / (double)MAX(sample->size, 1);
        row->byte_nanoseconds += bytes * (double)age;
        row->oldest = MAX(row->oldest, age);
    }
    return true;
}

void survival_free(struct survival *survival)
{
    array_free(&survival->rows);
}

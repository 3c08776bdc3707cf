/* A snapshot's samples of allocations. The frames before a sample are its origin, and one that has
 * none shares the last. */
#include "formats/recording/reading.h"

bool hfr_list_sample_frame(struct hfr_reading *reading, struct site site)
{
    uint32_t index = 0;
    return builder_find_site(&reading->builder, site, &index, reading->error) &&
           array_push(&reading->sample_sites, reading->error, index);
}

bool hfr_list_sample(struct hfr_reading *reading, struct body *body)
{
    struct heap *heap = reading->heap;
    struct origin origin = {reading->sites_taken,
                            .depth = (uint32_t)reading->sample_sites.count - reading->sites_taken};
    reading->sites_taken += origin.depth;
    if (origin.depth && !array_push(&heap->origins, reading->error, origin))
        return false;
    struct listed_sample sample = {body_number(body), .origin = (uint32_t)heap->origins.count - 1};
    sample.bytes = body_number(body);
    return !heap->origins.count || array_push(&reading->samples, reading->error, sample);
}

static int by_node(const void *left, const void *right)
{
    const struct made_object *a = left;
    const struct made_object *b = right;
    return COMPARE(pair_key(a->node, a->origin), pair_key(b->node, b->origin));
}

bool hfr_settle_samples(struct hfr_reading *reading)
{
    struct heap *heap = reading->heap;
    if (heap->stacks.count + reading->sample_sites.count > MAX_NODES)
        return fail(reading->error, "the heap has more than %u frames, which is the limit",
                    MAX_NODES);
    for (size_t i = 0; i < heap->origins.count; i++)
        heap->origins.at[i].first_site += (uint32_t)heap->stacks.count;
    for (const struct listed_sample *at = reading->samples.at; at < array_end(&reading->samples);
         at++) {
        struct made_object made = {at->object ? id_map_get(&reading->state->ids, at->object) : NONE,
                                   at->origin, at->bytes};
        if ((made.node != NONE || !at->object) &&
            !array_push(at->object ? &heap->samples : &heap->native_samples, reading->error, made))
            return false;
    }
    array_sort(&heap->samples, by_node);
    return array_append(&heap->stacks, reading->sample_sites.at, reading->sample_sites.count,
                        reading->error);
}

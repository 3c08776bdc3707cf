/* What following references and iterating have in common: the filters, the tags that callbacks
 * see and change, and the reports of an object itself and of its values. */
#pragma once

#include "base/common.h"
#include "walk/tags.h"

#include <string.h>

#define REMEMBERED_NUMBERS 256

/* An object's tag, lent to a callback. */
struct loan {
    uint64_t key;
    hf_tag before;
    hf_tag now;
};

struct walker {
    hf_heap *heap;
    struct hf_walk walk;
    bool ended; /* by a callback, or by a failure */
    hf_status status;

    struct hf_object object; /* the last that was described */
    struct loan loan;        /* of its tag */

    /* Classes are few and asked about at every step, and numbers never change. */
    struct remembered_number {
        hf_id id;
        const hf_tag *tag;
    } numbers[REMEMBERED_NUMBERS];
};

/* Checks the arguments and stops the heap. After HF_OK, end with `walker_end`. */
hf_status walker_begin(struct walker *walker, hf_heap *heap, const struct hf_walk *walk);
hf_status walker_end(struct walker *walker);

/* Ends the walk unless the status is HF_OK. Returns whether the walk goes on. */
HOT_INLINE bool walker_check(struct walker *walker, hf_status status)
{
    if (UNLIKELY(status != HF_OK) && !walker->ended) {
        walker->ended = true;
        walker->status = status;
    }
    return !walker->ended;
}

/* 0, and the end of the walk, if the binding cannot tell. */
HOT_INLINE hf_id walker_id_of(struct walker *walker, uint64_t key)
{
    const hf_heap *heap = walker->heap;
    hf_id id = heap_is_numbered(heap) ? heap->binding.id_of(heap->context, key) : key;
    walker_check(walker, id ? HF_OK : HF_FAILED);
    return id;
}

/* False if there is no such object, or the walk has ended. */
HOT_INLINE bool walker_describe(struct walker *walker, hf_id id)
{
    hf_status status = heap_describe(walker->heap, id, &walker->object);
    return status != HF_NOT_FOUND && walker_check(walker, status);
}

/* Of a class or a thread. NULL unless the heap is numbered and has such an object. */
HOT_INLINE const hf_tag *walker_place_of_tag(struct walker *walker, hf_id id)
{
    const hf_tags *tags = walker->walk.tags;
    if (!tags || !id || !tags->by_number)
        return NULL;
    struct remembered_number *known = &walker->numbers[hash_number(id) % REMEMBERED_NUMBERS];
    if (UNLIKELY(known->id != id)) {
        uint64_t number = 0;
        if (!heap_number_of(walker->heap, id, &number))
            return NULL;
        *known = (struct remembered_number){id, &tags->by_number[number]};
    }
    return known->tag;
}

/* Likewise. The id may be 0. */
HOT_INLINE hf_tag walker_tag_of(struct walker *walker, hf_id id)
{
    const hf_tags *tags = walker->walk.tags;
    const hf_tag *place = walker_place_of_tag(walker, id);
    return place ? *place : tags && id && !tags->by_number ? tags_get(tags, id) : 0;
}

HOT_INLINE hf_tag *walker_lend(const struct walker *walker, uint64_t key, struct loan *loan)
{
    hf_tag tag = walker->walk.tags ? tags_get(walker->walk.tags, key) : 0;
    *loan = (struct loan){key, tag, tag};
    return &loan->now;
}

/* Only a change is stored, so that a callback may use hf_tag_set() instead. */
HOT_INLINE void walker_take_back(struct walker *walker, const struct loan *loan)
{
    hf_tags *tags = walker->walk.tags;
    if (loan->now != loan->before && tags && !tags_set(tags, loan->key, loan->now))
        walker_check(walker, HF_NO_MEMORY);
}

/* Sets the visit's tags to those of the described object. False if a filter hides it. */
HOT_INLINE bool walker_admits(struct walker *walker, uint64_t key, struct hf_visit *visit)
{
    const struct hf_walk *walk = &walker->walk;
    const struct hf_object *object = &walker->object;
    if ((walk->class_id && object->class_id != walk->class_id) ||
        (walk->class_name &&
         (!object->class_name || strcmp(object->class_name, walk->class_name) != 0)))
        return false;
    visit->tag = walker_lend(walker, key, &walker->loan);
    visit->class_tag = walker_tag_of(walker, object->class_id);
    return !walk->skip ||
           !(walk->skip & ((*visit->tag ? HF_SKIP_TAGGED : HF_SKIP_UNTAGGED) |
                           (visit->class_tag ? HF_SKIP_CLASS_TAGGED : HF_SKIP_CLASS_UNTAGGED)));
}

/* Acts on what a callback did and returned. Returns whether the walk goes on. */
HOT_INLINE bool walker_obey(struct walker *walker, hf_action action)
{
    walker_take_back(walker, &walker->loan);
    walker->ended |= (action & HF_ABORT) != 0;
    return !walker->ended;
}

/* Calls whichever of `on_object`, `on_field`, `on_array` and `on_string` the walk has. */
void walker_report_contents(struct walker *walker, uint64_t key, hf_id id);

/* A client's tag table. Inside the library an object is known by its key: its number if the heap
 * numbers its objects, and otherwise its id. All of this needs the heap's lock. */
#pragma once

#include "walk/bound_heap.h"
#include "walk/id_table.h"

struct hf_tags {
    hf_heap *heap;
    hf_tags *next;
    struct hf_tags_options options;
    hf_tag *by_number; /* NULL unless the heap is numbered */
    struct id_table by_id;
};

/* False if there is no such object. */
HOT_INLINE bool heap_key_of(const hf_heap *heap, hf_id id, uint64_t *key)
{
    *key = id;
    return id && (!heap_is_numbered(heap) || heap_number_of(heap, id, key));
}

HOT_INLINE hf_tag tags_get(const hf_tags *tags, uint64_t key)
{
    if (tags->by_number)
        return tags->by_number[key];
    const struct hf_tagged *entry = id_table_find(&tags->by_id, key);
    return entry ? entry->tag : 0;
}

/* Both are false if there is no memory. */
bool tags_set_by_id(hf_tags *tags, hf_id id, hf_tag tag);

HOT_INLINE bool tags_set(hf_tags *tags, uint64_t key, hf_tag tag)
{
    if (!tags->by_number)
        return tags_set_by_id(tags, key, tag);
    tags->by_number[key] = tag;
    return true;
}

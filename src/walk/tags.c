#include "walk/tags.h"

#include "walk/sized.h"

#include <stdlib.h>
#include <sys/mman.h>

static size_t array_bytes(const hf_heap *heap)
{
    return (heap->binding.object_count + 1) * sizeof(hf_tag);
}

/* A mapping costs nothing until it is touched, and huge pages spare a walk most of its faults. */
static hf_tag *map_array(const hf_heap *heap)
{
    void *array =
        mmap(NULL, array_bytes(heap), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (array == MAP_FAILED)
        return NULL;
#ifdef MADV_HUGEPAGE /* this code runs in other processes, so it cannot use base/os.h */
    madvise(array, array_bytes(heap), MADV_HUGEPAGE);
#endif
    return array;
}

static hf_status add_table(hf_heap *heap, const struct hf_tags_options *options, hf_tags **added)
{
    hf_tags *tags = malloc(sizeof *tags);
    hf_tag *by_number = tags && heap_is_numbered(heap) ? map_array(heap) : NULL;
    if (!tags || (heap_is_numbered(heap) && !by_number)) {
        free(tags);
        return HF_NO_MEMORY;
    }
    *tags = (hf_tags){heap, heap->tables, *options, .by_number = by_number};
    heap->tables = *added = tags;
    return HF_OK;
}

hf_status hf_tags_create(hf_heap *heap, const struct hf_tags_options *options, hf_tags **tags)
{
    if (tags)
        *tags = NULL;
    if (!heap || !tags)
        return HF_BAD_ARGUMENT;
    struct hf_tags_options ours = {.size = sizeof ours};
    hf_status status = options ? sized_read_options(&ours, options) : HF_OK;
    if (status == HF_OK)
        status = heap_lock(heap);
    if (status != HF_OK)
        return status;
    status = add_table(heap, &ours, tags);
    heap_unlock(heap);
    return status;
}

hf_status hf_tags_destroy(hf_tags *tags)
{
    if (!tags)
        return HF_OK;
    hf_heap *heap = tags->heap;
    if (heap_is_locked_here(heap))
        return HF_BUSY;
    heap_lock(heap);
    if (heap->tables == tags)
        heap->tables = tags->next;
    for (hf_tags *other = heap->tables; other; other = other->next)
        if (other->next == tags)
            other->next = tags->next;
    heap_unlock(heap);
    if (tags->by_number)
        munmap(tags->by_number, array_bytes(heap));
    id_table_free(&tags->by_id);
    free(tags);
    return HF_OK;
}

bool tags_set_by_id(hf_tags *tags, hf_id id, hf_tag tag)
{
    struct hf_tagged *entry =
        tag ? id_table_add(&tags->by_id, id) : id_table_find(&tags->by_id, id);
    if (entry && tag)
        entry->tag = tag;
    else if (entry)
        id_table_remove(&tags->by_id, entry);
    return entry || !tag;
}

/* Holds the lock only if it succeeds. */
static hf_status lock_object(hf_tags *tags, hf_id object, uint64_t *key)
{
    hf_status status = tags && object ? heap_lock(tags->heap) : HF_BAD_ARGUMENT;
    if (status != HF_OK || heap_key_of(tags->heap, object, key))
        return status;
    heap_unlock(tags->heap);
    return HF_NOT_FOUND;
}

hf_status hf_tag_get(hf_tags *tags, hf_id object, hf_tag *tag)
{
    uint64_t key = 0;
    hf_status status = tag ? lock_object(tags, object, &key) : HF_BAD_ARGUMENT;
    if (status != HF_OK)
        return status;
    *tag = tags_get(tags, key);
    heap_unlock(tags->heap);
    return HF_OK;
}

hf_status hf_tag_set(hf_tags *tags, hf_id object, hf_tag tag)
{
    uint64_t key = 0;
    hf_status status = lock_object(tags, object, &key);
    if (status != HF_OK)
        return status;
    status = tags_set(tags, key, tag) ? HF_OK : HF_NO_MEMORY;
    heap_unlock(tags->heap);
    return status;
}

/* `wanted` has tags for its ids, and `found` is used as a list. */
static hf_status find_tagged(const hf_tags *tags, const struct id_table *wanted,
                             struct id_table *found)
{
    const hf_heap *heap = tags->heap;
    size_t count = tags->by_number ? heap->binding.object_count : tags->by_id.count;
    for (size_t i = 0; i < count; i++) {
        hf_tag tag = tags->by_number ? tags->by_number[i] : tags->by_id.entries[i].tag;
        if (!tag || !id_table_find(wanted, (hf_id)tag))
            continue;
        hf_id object =
            tags->by_number ? heap->binding.id_of(heap->context, i) : tags->by_id.entries[i].object;
        struct hf_tagged *entry = object ? id_table_add(found, object) : NULL;
        if (!entry)
            return object ? HF_NO_MEMORY : HF_FAILED;
        entry->tag = tag;
    }
    return HF_OK;
}

hf_status hf_tags_find(hf_tags *tags, const hf_tag *wanted, size_t wanted_count,
                       struct hf_tagged **found, size_t *found_count)
{
    if (!found || !found_count)
        return HF_BAD_ARGUMENT;
    *found = NULL;
    *found_count = 0;
    if (!tags || (wanted_count && !wanted))
        return HF_BAD_ARGUMENT;
    SCOPED(id_table_free) struct id_table wanted_set = {0};
    for (size_t i = 0; i < wanted_count; i++)
        if (!wanted[i] || !id_table_add(&wanted_set, (hf_id)wanted[i]))
            return wanted[i] ? HF_NO_MEMORY : HF_BAD_ARGUMENT;

    hf_status status = heap_lock(tags->heap);
    if (status != HF_OK)
        return status;
    SCOPED(id_table_free) struct id_table matches = {0};
    status = find_tagged(tags, &wanted_set, &matches);
    heap_unlock(tags->heap);
    if (status == HF_OK) {
        *found = matches.entries;
        *found_count = matches.count;
        matches.entries = NULL;
    }
    return status;
}

hf_status hf_heap_freed(hf_heap *heap, hf_id object)
{
    if (!heap || heap_is_numbered(heap))
        return heap ? HF_UNSUPPORTED : HF_BAD_ARGUMENT;
    /* An allocator that reports every free takes no lock while nobody uses tags. */
    if (!heap->tables)
        return HF_OK;
    hf_status status = heap_lock(heap);
    if (status != HF_OK)
        return status;
    heap->sweeping = true;
    for (hf_tags *tags = heap->tables; tags; tags = tags->next) {
        struct hf_tagged *entry = id_table_find(&tags->by_id, object);
        if (!entry)
            continue;
        if (tags->options.on_free)
            tags->options.on_free(tags->options.context, entry->tag);
        id_table_remove(&tags->by_id, entry);
    }
    heap->sweeping = false;
    heap_unlock(heap);
    return HF_OK;
}

hf_status hf_heap_moved(hf_heap *heap, hf_id (*forward)(void *context, hf_id old), void *context)
{
    if (!heap || !forward)
        return HF_BAD_ARGUMENT;
    if (heap_is_numbered(heap))
        return HF_UNSUPPORTED;
    if (heap_is_locked_here(heap))
        return HF_BUSY;
    heap_lock(heap);
    heap->sweeping = true;
    for (hf_tags *tags = heap->tables; tags; tags = tags->next)
        id_table_forward(&tags->by_id, forward, context, tags->options.on_free,
                         tags->options.context);
    heap->sweeping = false;
    heap_unlock(heap);
    return HF_OK;
}

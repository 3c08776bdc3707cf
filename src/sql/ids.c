#include "sql/ids.h"

#include <string.h>

#define RECENT_IDS 16384
#define FRAME_START "frame:"

/* Building a table of all ids costs about as much as this many scans for one. */
#define MOST_SCANS 16

bool ids_init(struct ids *ids, const struct heap *heap, struct error *error)
{
    ids->heap = heap;
    ids->prefix_length = strlen(heap->reader->id_prefix);
    ids->hexadecimal = strcmp(heap->reader->id_prefix, "0x") == 0;
    return array_resize(&ids->recent, RECENT_IDS, error);
}

void ids_free(struct ids *ids)
{
    array_free(&ids->recent);
    map_free(&ids->frame_by_hash);
    array_free(&ids->node_by_hash);
}

static uint64_t number_of(const struct ids *ids, struct inspector *inspector, uint32_t node)
{
    uint64_t number = 0;
    if (!inspector->failed)
        inspector->failed = !ids->heap->reader->id_of_node(inspector, node, &number);
    return number;
}

const char *ids_write_number(struct ids *ids, uint64_t number)
{
    if (ids->last_text && ids->last_number == number)
        return ids->last_text;
    ids->last_number = number;
    char *at = ids->written.text + sizeof ids->written.text;
    *--at = '\0';
    do {
        *--at = "0123456789abcdef"[ids->hexadecimal ? number % 16 : number % 10];
        number = ids->hexadecimal ? number / 16 : number / 10;
    } while (number);
    for (size_t i = ids->prefix_length; i-- > 0;)
        *--at = ids->heap->reader->id_prefix[i];
    return ids->last_text = at;
}

const char *ids_write(struct ids *ids, struct inspector *inspector, uint32_t node)
{
    if (!heap_is_object(ids->heap, node)) {
        if (!heap_frame(ids->heap, node))
            return NULL;
        ids->written = inspect_id(inspector, node);
        ids->last_text = NULL;
        return ids->written.text;
    }
    struct known_id *known = &ids->recent.at[node % RECENT_IDS];
    if (known->node_plus_one != node + 1)
        *known = (struct known_id){number_of(ids, inspector, node), node + 1};
    return ids_write_number(ids, known->number);
}

bool ids_resembles(const struct ids *ids, const char *text)
{
    return starts_with(text, ids->heap->reader->id_prefix) || starts_with(text, FRAME_START);
}

static bool parse_number(const struct ids *ids, const char *text, uint64_t *number)
{
    if (strncmp(text, ids->heap->reader->id_prefix, ids->prefix_length) != 0)
        return false;
    const char *at = text + ids->prefix_length;
    if (!at[0] || (at[0] == '0' && at[1]))
        return false;
    unsigned base = ids->hexadecimal ? 16 : 10;
    for (*number = 0; *at; at++) {
        unsigned digit = *at >= '0' && *at <= '9'   ? (unsigned)(*at - '0')
                         : *at >= 'a' && *at <= 'f' ? (unsigned)(*at - 'a') + 10
                                                    : base;
        if (digit >= base || __builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit, number))
            return false;
    }
    return true;
}

/* The slot that has the id, or the free one where it belongs. */
static uint32_t *slot_for(const struct ids *ids, struct inspector *inspector, uint64_t number)
{
    size_t count = ids->node_by_hash.count;
    for (size_t i = hash_number(number) % count;; i = i + 1 < count ? i + 1 : 0) {
        uint32_t *slot = &ids->node_by_hash.at[i];
        if (!*slot || number_of(ids, inspector, *slot - 1) == number)
            return slot;
    }
}

static bool find_object(struct ids *ids, struct inspector *inspector, uint64_t number,
                        uint32_t *node, struct error *error)
{
    const struct heap *heap = ids->heap;
    if (!heap->reader->scans_for_ids || (!ids->node_by_hash.count && ids->scans++ < MOST_SCANS)) {
        *node = heap->reader->node_of_id(heap, number);
        return true;
    }
    if (!ids->node_by_hash.count) {
        if (!array_resize(&ids->node_by_hash, (size_t)heap->totals.object_count * 2 + 1, error))
            return false;
        /* Backwards, so that the first of two with one id is kept, as a scan would find it. */
        for (uint32_t each = heap->totals.object_count; each-- > 0;)
            *slot_for(ids, inspector, number_of(ids, inspector, each)) = each + 1;
    }
    *node = *slot_for(ids, inspector, number) - 1;
    return true;
}

static bool find_frame(struct ids *ids, struct inspector *inspector, const char *text,
                       uint32_t *node, struct error *error)
{
    const struct heap *heap = ids->heap;
    for (size_t i = ids->frame_by_hash.count ? 0 : heap->frames.count; i-- > 0;) {
        uint32_t frame = heap->totals.object_count + (uint32_t)i;
        if (!map_put(&ids->frame_by_hash, hash_string(inspect_id(inspector, frame).text), frame,
                     error))
            return false;
    }
    uint32_t found = map_get(&ids->frame_by_hash, hash_string(text));
    if (found != NONE && strcmp(inspect_id(inspector, found).text, text) == 0)
        *node = found;
    return true;
}

bool ids_find(struct ids *ids, struct inspector *inspector, const char *text, uint32_t *node,
              struct error *error)
{
    uint64_t number = 0;
    *node = NONE;
    if (!parse_number(ids, text, &number))
        return !starts_with(text, FRAME_START) || find_frame(ids, inspector, text, node, error);
    if (!find_object(ids, inspector, number, node, error))
        return false;
    if (*node != NONE)
        ids->recent.at[*node % RECENT_IDS] = (struct known_id){number, *node + 1};
    return true;
}

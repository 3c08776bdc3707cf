/* A stretch of a collection's logical entries, which a language fills in. */
#pragma once

#include "base/array.h"

/* In place of a node: a value that the format leaves out. NONE is null. */
#define UNRECORDED (NONE - 1)

struct entry {
    uint64_t index;
    uint32_t key; /* only of a map */
    uint32_t value;
};

struct entries {
    uint64_t from; /* the stretch that is wanted */
    uint64_t most;
    struct bookmarks *bookmarks; /* optional */

    ARRAY(struct entry) list;
    uint64_t next_index;
    uint64_t next_mark;
    bool is_map;
    bool more;       /* there is an entry after the stretch, so nothing more need be added */
    bool incomplete; /* the format may leave entries out */
    bool failed;     /* out of memory */
};

static inline void entries_add(struct entries *entries, uint32_t key, uint32_t value)
{
    struct error ignored;
    uint64_t index = entries->next_index++;
    if (index < entries->from)
        return;
    if (entries->list.count == entries->most)
        entries->more = true;
    else if (!array_push(&entries->list, &ignored, (struct entry){index, key, value}))
        entries->more = entries->failed = true;
}

/* Passes over as many of the next `count` entries as lie before the stretch, and says how many. */
static inline uint64_t entries_skip(struct entries *entries, uint64_t count)
{
    uint64_t skipped = MIN(count, entries->from - MIN(entries->from, entries->next_index));
    entries->next_index += skipped;
    return skipped;
}

static inline void entries_free(struct entries *entries)
{
    array_free(&entries->list);
}

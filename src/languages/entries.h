/* A stretch of a collection's logical entries, which a language fills in. */
#pragma once

#include "heap/inspector.h"

/* In place of a node: a value that the format leaves out. NONE is null. */
#define UNRECORDED (NONE - 1)

struct entry {
    uint64_t index;
    uint32_t key; /* only of a map */
    uint32_t value;
    uint32_t column;      /* only of a table, whose `key` is the row's */
    const char *key_name; /* where the format has a key as the name of an edge; or NULL */

    /* A key or a value that is a number has no node, but a type other than VALUE_REFERENCE. */
    const struct value_type *key_type;
    const struct value_type *value_type;
    int64_t key_number;
    int64_t value_number;
};

/* A reference to an id that is in no record is not null. */
static inline uint32_t entry_node_in(const struct field *field)
{
    if (field->type != VALUE_REFERENCE)
        return NONE;
    return field->target == NONE && field->value ? UNRECORDED : field->target;
}

static inline struct entry make_entry(struct field key, struct field value)
{
    return (struct entry){.key = entry_node_in(&key),
                          .value = entry_node_in(&value),
                          .column = NONE,
                          .key_type = key.type,
                          .value_type = value.type,
                          .key_number = key.type == VALUE_REFERENCE ? 0 : key.value,
                          .value_number = value.type == VALUE_REFERENCE ? 0 : value.value};
}

static inline struct field entry_key(const struct entry *entry)
{
    return (struct field){FIELD_ELEMENT, .type = entry->key_type, .value = entry->key_number,
                          .target = entry->key};
}

static inline struct field entry_value(const struct entry *entry)
{
    return (struct field){FIELD_ELEMENT, .type = entry->value_type, .value = entry->value_number,
                          .target = entry->value};
}

struct entries {
    uint64_t from; /* the stretch that is wanted */
    uint64_t most;
    struct bookmarks *bookmarks; /* optional */

    ARRAY(struct entry) list;
    uint64_t next_index;
    uint64_t next_mark;
    bool is_map;
    bool has_columns;
    bool more;       /* there is an entry after the stretch, so nothing more need be added */
    bool incomplete; /* the format may leave entries out */
    bool failed;     /* out of memory */
};

/* Gives the entry the next index, and keeps it if it lies in the stretch. */
static inline void entries_append(struct entries *entries, struct entry entry)
{
    struct error ignored;
    entry.index = entries->next_index++;
    if (entry.index < entries->from)
        return;
    if (entries->list.count == entries->most)
        entries->more = true;
    else if (!array_push(&entries->list, &ignored, entry))
        entries->more = entries->failed = true;
}

static inline void entries_add(struct entries *entries, uint32_t key, uint32_t value)
{
    entries_append(entries, (struct entry){.key = key, .value = value, .column = NONE});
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

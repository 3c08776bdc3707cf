/* A table from ids other than 0 to tags. A zeroed table is empty.
 *
 * Entries lie side by side, in the order of their adding until one is removed, and a hash index
 * points into them. So all ids can be changed in place and the index rebuilt, with no memory. */
#pragma once

#include "holdfast/walk.h"

struct id_table {
    struct hf_tagged *entries;
    size_t count;
    uint32_t *slots;   /* an entry's place plus one, or 0; at most half are used */
    size_t slot_count; /* a power of two */
};

/* NULL if the id is absent. Valid until the table changes. */
struct hf_tagged *id_table_find(const struct id_table *table, hf_id id);

/* Finds the entry, or adds one with the tag 0. NULL if there is no memory. */
struct hf_tagged *id_table_add(struct id_table *table, hf_id id);

void id_table_remove(struct id_table *table, struct hf_tagged *entry);

/* Gives each entry the id that `forward` returns. One that gets 0, or an id that another got
 * already, is dropped and its tag passed to `dropped`, which may be NULL. */
void id_table_forward(struct id_table *table, hf_id (*forward)(void *context, hf_id old),
                      void *forward_context, void (*dropped)(void *context, hf_tag tag),
                      void *dropped_context);

void id_table_free(struct id_table *table);

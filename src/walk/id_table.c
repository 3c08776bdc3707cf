#include "walk/id_table.h"

#include "base/common.h"

#include <stdlib.h>
#include <string.h>

#define FEWEST_SLOTS 64

static size_t home_of(const struct id_table *table, hf_id id)
{
    return hash_number(id) & (table->slot_count - 1);
}

static uint32_t *slot_for(const struct id_table *table, hf_id id)
{
    size_t at = home_of(table, id);
    while (table->slots[at] && table->entries[table->slots[at] - 1].object != id)
        at = (at + 1) & (table->slot_count - 1);
    return &table->slots[at];
}

static bool grow(struct id_table *table)
{
    size_t slot_count = MAX(table->slot_count * 2, FEWEST_SLOTS);
    if (slot_count / 2 > UINT32_MAX)
        return false;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    struct hf_tagged *entries =
        slots ? realloc(table->entries, slot_count / 2 * sizeof *entries) : NULL;
    if (!entries) {
        free(slots);
        return false;
    }
    free(table->slots);
    *table = (struct id_table){entries, table->count, slots, slot_count};
    for (uint32_t i = 0; i < table->count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): realloc kept them
        *slot_for(table, entries[i].object) = i + 1;
    return true;
}

struct hf_tagged *id_table_find(const struct id_table *table, hf_id id)
{
    uint32_t place = table->count ? *slot_for(table, id) : 0;
    return place ? &table->entries[place - 1] : NULL;
}

struct hf_tagged *id_table_add(struct id_table *table, hf_id id)
{
    if (table->count == table->slot_count / 2 && !id_table_find(table, id) && !grow(table))
        return NULL;
    uint32_t *slot = slot_for(table, id);
    if (!*slot) {
        table->entries[table->count++] = (struct hf_tagged){.object = id};
        *slot = (uint32_t)table->count;
    }
    return &table->entries[*slot - 1];
}

void id_table_remove(struct id_table *table, struct hf_tagged *entry)
{
    /* Later slots of the run move back into the hole, unless that is before their home. */
    size_t mask = table->slot_count - 1;
    size_t hole = (size_t)(slot_for(table, entry->object) - table->slots);
    for (size_t at = (hole + 1) & mask; table->slots[at]; at = (at + 1) & mask) {
        size_t home = home_of(table, table->entries[table->slots[at] - 1].object);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole] = 0;

    const struct hf_tagged *last = &table->entries[--table->count];
    if (entry != last) {
        *slot_for(table, last->object) = (uint32_t)(entry - table->entries) + 1;
        *entry = *last;
    }
}

void id_table_forward(struct id_table *table, hf_id (*forward)(void *context, hf_id old),
                      void *forward_context, void (*dropped)(void *context, hf_tag tag),
                      void *dropped_context)
{
    size_t old_count = table->count;
    if (!old_count)
        return;
    memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    table->count = 0;
    for (size_t i = 0; i < old_count; i++) {
        struct hf_tagged entry = table->entries[i];
        entry.object = forward(forward_context, entry.object);
        uint32_t *slot = entry.object ? slot_for(table, entry.object) : NULL;
        if (slot && !*slot) {
            table->entries[table->count++] = entry;
            *slot = (uint32_t)table->count;
        } else if (dropped) {
            dropped(dropped_context, entry.tag);
        }
    }
}

void id_table_free(struct id_table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct id_table){0};
}

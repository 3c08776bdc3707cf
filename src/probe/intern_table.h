/* Numbers for strings of bytes, in a fixed amount of memory. One thread at a time adds to a table;
 * any number may search it meanwhile. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>
#include <sys/uio.h>

/* Its bytes are those of the parts together. */
struct intern_key {
    const struct iovec *parts;
    size_t part_count;
    uint32_t kind;
    uint32_t size;
    uint32_t hash;
};

struct interned {
    uint32_t kind;
    uint32_t size;
    uint32_t hash;
    uint32_t number;
    uint8_t bytes[];
};

struct intern_table {
    _Atomic uint32_t *slots; /* an entry's offset from here, or 0 */
    size_t slot_count;       /* a power of two */
    size_t size;             /* of the slots and the entries, which follow them */
    size_t used;
    size_t count;
};

/* `size` is at most 4 GiB. False if there is no memory. */
bool intern_table_init(struct intern_table *table, size_t size);
void intern_table_free(struct intern_table *table);

/* No thread may be searching. */
void intern_table_clear(struct intern_table *table);

struct intern_key intern_key_of(uint32_t kind, const struct iovec *parts, size_t part_count);

/* 0 if the key is absent. */
uint32_t intern_table_find(const struct intern_table *table, const struct intern_key *key);

bool intern_table_has_room(const struct intern_table *table, const struct intern_key *key);
void intern_table_add(struct intern_table *table, const struct intern_key *key, uint32_t number);

/* The entries in the order of their adding: NULL comes before the first and after the last. */
const struct interned *intern_table_next(const struct intern_table *table,
                                         const struct interned *entry);

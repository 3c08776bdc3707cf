#include "probe/intern_table.h"

#include "probe/checksum.h"
#include "probe/encoding.h"
#include "probe/guest.h"

#define BYTES_A_SLOT 32

static size_t size_of_slots(const struct intern_table *table)
{
    return table->slot_count * sizeof *table->slots;
}

static size_t size_of_entry(uint32_t key_size)
{
    return round_up(sizeof(struct interned) + key_size, _Alignof(struct interned));
}

static struct interned *entry_at(const struct intern_table *table, size_t offset)
{
    return (struct interned *)((char *)table->slots + offset);
}

bool intern_table_init(struct intern_table *table, size_t size)
{
    *table = (struct intern_table){.slots = guest_map(size), .slot_count = 1, .size = size};
    while (table->slot_count * 2 <= size / BYTES_A_SLOT)
        table->slot_count *= 2;
    table->used = size_of_slots(table);
    return table->slots;
}

void intern_table_free(struct intern_table *table)
{
    guest_unmap((void *)table->slots, table->size);
    *table = (struct intern_table){0};
}

void intern_table_clear(struct intern_table *table)
{
    memset((void *)table->slots, 0, size_of_slots(table));
    table->used = size_of_slots(table);
    table->count = 0;
}

struct intern_key intern_key_of(uint32_t kind, const struct iovec *parts, size_t part_count)
{
    uint32_t hash = kind;
    for (size_t i = 0; i < part_count; i++)
        hash = checksum_add(hash, parts[i].iov_base, parts[i].iov_len);
    return (struct intern_key){parts, part_count, kind, (uint32_t)size_of_parts(parts, part_count),
                               hash};
}

static bool matches(const struct interned *entry, const struct intern_key *key)
{
    if (entry->hash != key->hash || entry->kind != key->kind || entry->size != key->size)
        return false;
    const uint8_t *at = entry->bytes;
    for (size_t i = 0; i < key->part_count; at += key->parts[i++].iov_len)
        if (key->parts[i].iov_len && memcmp(at, key->parts[i].iov_base, key->parts[i].iov_len) != 0)
            return false;
    return true;
}

uint32_t intern_table_find(const struct intern_table *table, const struct intern_key *key)
{
    for (size_t slot = key->hash;; slot++) {
        uint32_t offset = atomic_load_explicit(&table->slots[slot & (table->slot_count - 1)],
                                               memory_order_acquire);
        if (!offset)
            return 0;
        if (matches(entry_at(table, offset), key))
            return entry_at(table, offset)->number;
    }
}

bool intern_table_has_room(const struct intern_table *table, const struct intern_key *key)
{
    return table->count < table->slot_count / 4 * 3 &&
           size_of_entry(key->size) <= table->size - table->used;
}

void intern_table_add(struct intern_table *table, const struct intern_key *key, uint32_t number)
{
    struct interned *entry = entry_at(table, table->used);
    *entry = (struct interned){key->kind, key->size, key->hash, number};
    put_parts(entry->bytes, key->parts, key->part_count);
    size_t mask = table->slot_count - 1;
    size_t slot = key->hash & mask;
    while (atomic_load_explicit(&table->slots[slot], memory_order_relaxed))
        slot = (slot + 1) & mask;
    atomic_store_explicit(&table->slots[slot], (uint32_t)table->used, memory_order_release);
    table->used += size_of_entry(key->size);
    table->count++;
}

const struct interned *intern_table_next(const struct intern_table *table,
                                         const struct interned *entry)
{
    size_t offset = size_of_slots(table);
    if (entry)
        offset = (size_t)((const char *)entry - (char *)table->slots) + size_of_entry(entry->size);
    return offset < table->used ? entry_at(table, offset) : NULL;
}

/* Containers that use the C library's memory, so that filling them leaves Python's heap alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From numbers other than 0 to numbers. A zeroed one is empty. */
struct table {
    struct table_row {
        uintptr_t key;
        uintptr_t value;
    } * rows;
    size_t capacity; /* a power of two */
    size_t count;
};

static inline size_t table_hash(uintptr_t key)
{
    return key * 0x9e3779b97f4a7c15U >> 32;
}

static inline struct table_row *table_row_for(const struct table *table, uintptr_t key)
{
    for (size_t i = table_hash(key);; i++) {
        struct table_row *row = &table->rows[i & (table->capacity - 1)];
        if (row->key == key || !row->key)
            return row;
    }
}

/* 0 if it is absent. */
static inline uintptr_t table_get(const struct table *table, uintptr_t key)
{
    return table->count ? table_row_for(table, key)->value : 0;
}

static inline bool table_is_full(const struct table *table)
{
    return 2 * table->count >= table->capacity;
}

/* Where the key's value is, which starts as 0. NULL without memory. */
uintptr_t *table_place(struct table *table, uintptr_t key);

/* Removes a key that is there, and returns its value. */
uintptr_t table_take(struct table *table, uintptr_t key);

void table_free(struct table *table);

struct pointers {
    void **at;
    size_t count;
    size_t capacity;
};

bool pointers_grow(struct pointers *list);
void pointers_sort(struct pointers *list);
void pointers_free(struct pointers *list);

static inline bool pointers_push(struct pointers *list, void *pointer)
{
    if (list->count == list->capacity && !pointers_grow(list))
        return false;
    list->at[list->count++] = pointer;
    return true;
}

/* A small number for each 16 bytes of memory, which no two objects begin in. Neighbours in the heap
 * are neighbours here, so it misses the cache no more than the heap does. */
#define CELL_BYTES 16
#define PAGE_BYTES 16384
#define PAGE_CELLS (PAGE_BYTES / CELL_BYTES)
#define RECENT_PAGES 256

struct cells {
    struct table pages;
    struct table_row recent[RECENT_PAGES];
};

uint16_t *cells_find_page(struct cells *cells, uintptr_t page, bool create);

/* NULL if its page is not there, or could not be made. */
static inline uint16_t *cell_at(struct cells *cells, const void *address, bool create)
{
    uintptr_t page = (uintptr_t)address / PAGE_BYTES;
    const struct table_row *recent = &cells->recent[page % RECENT_PAGES];
    uint16_t *first =
        recent->key == page ? (uint16_t *)recent->value : cells_find_page(cells, page, create);
    return first ? first + (uintptr_t)address / CELL_BYTES % PAGE_CELLS : NULL;
}

/* Visits the cells that are not 0, by address, until the visitor gives false. False if it did, or
 * without memory. */
bool cells_visit(const struct cells *cells,
                 bool (*visit)(void *context, char *address, uint16_t cell), void *context);
void cells_free(struct cells *cells);

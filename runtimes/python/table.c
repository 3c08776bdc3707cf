#include "python/table.h"

#include <stdlib.h>

#define FIRST_CAPACITY 64

static bool table_grow(struct table *table)
{
    struct table grown = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                          .count = table->count};
    if (!(grown.rows = calloc(grown.capacity, sizeof *grown.rows)))
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->rows[i].key)
            *table_row_for(&grown, table->rows[i].key) = table->rows[i];
    free(table->rows);
    *table = grown;
    return true;
}

uintptr_t *table_place(struct table *table, uintptr_t key)
{
    if (table_is_full(table) && !table_grow(table))
        return NULL;
    struct table_row *row = table_row_for(table, key);
    table->count += !row->key;
    row->key = key;
    return &row->value;
}

/* A later row moves into the gap if a search for it would pass there. */
uintptr_t table_take(struct table *table, uintptr_t key)
{
    size_t mask = table->capacity - 1;
    size_t gap = (size_t)(table_row_for(table, key) - table->rows);
    uintptr_t value = table->rows[gap].value;
    for (size_t i = (gap + 1) & mask; table->rows[i].key; i = (i + 1) & mask) {
        if (((i - table_hash(table->rows[i].key)) & mask) >= ((i - gap) & mask)) {
            table->rows[gap] = table->rows[i];
            gap = i;
        }
    }
    table->rows[gap] = (struct table_row){0};
    table->count--;
    return value;
}

void table_free(struct table *table)
{
    free(table->rows);
    *table = (struct table){0};
}

bool pointers_grow(struct pointers *list)
{
    size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
    void **grown = realloc(list->at, capacity * sizeof *grown);
    if (grown)
        *list = (struct pointers){grown, list->count, capacity};
    return grown;
}

static int compare_pointers(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (void *const *)left;
    uintptr_t b = (uintptr_t) * (void *const *)right;
    return (a > b) - (a < b);
}

void pointers_sort(struct pointers *list)
{
    if (list->count)
        qsort(list->at, list->count, sizeof *list->at, compare_pointers);
}

void pointers_free(struct pointers *list)
{
    free(list->at);
    *list = (struct pointers){0};
}

uint16_t *cells_find_page(struct cells *cells, uintptr_t page, bool create)
{
    uintptr_t found = page ? table_get(&cells->pages, page) : 0;
    uintptr_t *place = page && !found && create ? table_place(&cells->pages, page) : NULL;
    if (place)
        found = *place = (uintptr_t)calloc(PAGE_CELLS, sizeof(uint16_t));
    if (found)
        cells->recent[page % RECENT_PAGES] = (struct table_row){page, found};
    return (uint16_t *)found;
}

bool cells_visit(const struct cells *cells,
                 bool (*visit)(void *context, char *address, uint16_t cell), void *context)
{
    struct pointers pages = {0};
    bool going = true;
    for (size_t i = 0; going && i < cells->pages.capacity; i++)
        if (cells->pages.rows[i].value)
            going = pointers_push(&pages, (void *)(cells->pages.rows[i].key * PAGE_BYTES));
    pointers_sort(&pages);
    for (size_t i = 0; going && i < pages.count; i++) {
        char *start = pages.at[i];
        const uint16_t *page = (uint16_t *)table_get(&cells->pages, (uintptr_t)start / PAGE_BYTES);
        for (size_t j = 0; going && page && j < PAGE_CELLS; j++)
            going = !page[j] || visit(context, start + j * CELL_BYTES, page[j]);
    }
    pointers_free(&pages);
    return going;
}

void cells_free(struct cells *cells)
{
    for (size_t i = 0; i < cells->pages.capacity; i++)
        free((void *)cells->pages.rows[i].value);
    table_free(&cells->pages);
    *cells = (struct cells){0};
}

/* A list of the columns that make up an index, in a fixed order. Each owner of data lists its own,
 * so the code that saves, loads and frees them needs to know none of them. */
#pragma once

#include "base/narrow.h"
#include "base/packed.h"
#include "base/parallel.h"

#define MAX_COLUMNS 80

struct column {
    struct array *array; /* or, if NULL: */
    void *scalars;       /* one struct without pointers */
    size_t item_size;
};

/* The last columns of a list, which are still being made when saving begins. */
struct late_columns {
    size_t first;
    uint64_t likely_size;
    struct turns turns; /* the first is their maker's, and the second the saver's */
    bool are_made;      /* or else abandoned */
};

struct columns {
    struct column at[MAX_COLUMNS];
    size_t count;
    struct late_columns *late; /* or NULL */
};

#define columns_add(columns, typed_array) \
    ((columns)->at[(columns)->count++] =  \
         (struct column){.array = &(typed_array)->raw, .item_size = sizeof *(typed_array)->at})

#define columns_add_scalars(columns, address) \
    ((columns)->at[(columns)->count++] =      \
         (struct column){.scalars = (address), .item_size = sizeof *(address)})

static inline void columns_add_packed(struct columns *columns, struct packed *packed)
{
    columns_add_scalars(columns, &packed->count);
    columns_add(columns, &packed->blocks);
    columns_add(columns, &packed->words);
}

static inline void columns_add_narrow(struct columns *columns, struct narrow *narrow)
{
    columns_add(columns, &narrow->bytes);
    columns_add(columns, &narrow->first_wide);
    columns_add(columns, &narrow->wide);
}

static inline void columns_trim(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->at[i].array)
            array_trim_to(columns->at[i].array, columns->at[i].item_size);
}

static inline void columns_free(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->at[i].array)
            array_free(columns->at[i].array);
}

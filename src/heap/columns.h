/* A list of the columns that make up an index, in a fixed order. Each owner of data lists its own,
 * so the code that saves, loads and frees them needs to know none of them. */
#pragma once

#include "base/packed.h"

#define MAX_COLUMNS 80

struct column {
    struct array *array; /* or, if NULL: */
    void *scalars;       /* one struct without pointers */
    size_t item_size;
};

struct columns {
    struct column at[MAX_COLUMNS];
    size_t count;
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

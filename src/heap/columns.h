/* A list of the columns that make up an index, in a fixed order. Each owner of data lists its own,
 * so the code that saves, loads and frees them needs to know none of them. */
#pragma once

#include "base/array.h"

/* A command loads, and pays to verify, only the parts that it uses. */
enum index_part {
    PART_TABLES = 1, /* small; always loaded */
    PART_IDS = 2,    /* from ids to nodes, and from nodes to their records */
    PART_NODES = 4,  /* each node's shape and reachability */
    PART_EDGES = 8,
    PART_TREE = 16,       /* the dominator tree's form, sizes and classes */
    PART_TREE_NODES = 32, /* which node stands where in it */
    PART_ALL = 63,
};

#define MAX_COLUMNS 64

struct column {
    struct array *array; /* or, if NULL: */
    void *scalars;       /* one struct without pointers */
    size_t item_size;
    enum index_part part;
};

struct columns {
    struct column at[MAX_COLUMNS];
    size_t count;
};

#define columns_add(columns, typed_array, in_part)        \
    ((columns)->at[(columns)->count++] = (struct column){ \
         .array = &(typed_array)->raw, .item_size = sizeof *(typed_array)->at, .part = (in_part)})

#define columns_add_scalars(columns, address)             \
    ((columns)->at[(columns)->count++] = (struct column){ \
         .scalars = (address), .item_size = sizeof *(address), .part = PART_TABLES})

static inline void columns_free(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->at[i].array)
            array_free(columns->at[i].array);
}

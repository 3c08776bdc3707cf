/* The rows of `objects` in order of class or size. Both follow from an object's shape, so only the
 * shapes are compared, and the objects are then dealt into runs in two passes. */
#pragma once

#include "heap/heap.h"

/* A list of keys is a string of these. */
enum order_key {
    KEY_CLASS = 'c',
    KEY_CLASS_DESCENDING = 'C',
    KEY_SHALLOW = 's',
    KEY_SHALLOW_DESCENDING = 'S',
    /* The last two only bring equal values together. */
    KEY_CLASS_ID = 'i',
    KEY_REACHABILITY = 'r',
};

struct object_order {
    u32_array nodes;        /* in file order within a run */
    u32_array run_ends;     /* in `nodes` */
    u32_array shape_of_run; /* one of its shapes */
};

struct node_range {
    const uint32_t *begin;
    const uint32_t *end;
};

struct database;

/* Orders the objects whose shapes are in `shapes`, or all if that is NULL. */
bool object_order_build(struct object_order *order, const struct database *database,
                        const char *keys, const bitset *shapes, struct error *error);
void object_order_free(struct object_order *order);

/* The order's one key must be KEY_CLASS. */
struct node_range object_order_find_class(const struct object_order *order, const struct heap *heap,
                                          const char *name);

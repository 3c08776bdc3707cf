/* Plain objects are named by their properties, as `{id, name}`. Each list of properties that is
 * common enough becomes an interface, and an object takes the longest that it has all of. */
#pragma once

#include "formats/v8/reading.h"

struct property_list {
    uint32_t example; /* a node */
    uint32_t count;
    uint32_t name; /* in the heap's names, once named; 0 if it is just an Object */
};

struct interfaces {
    const struct v8_reading *reading;
    struct map list_by_hash;
    ARRAY(struct property_list) lists;
    uint64_t object_count;
};

/* Gives the number of the object's list of properties. */
bool interfaces_add_object(struct interfaces *interfaces, uint32_t node, uint32_t *list,
                           struct error *error);
bool interfaces_name_lists(struct interfaces *interfaces, struct error *error);
void interfaces_free(struct interfaces *interfaces);

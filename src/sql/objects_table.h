/* What the two halves of the table `objects` share: objects_plan.c chooses how to find the rows,
 * and objects_table.c finds them. */
#pragma once

#include "sql/virtual_table.h"

enum objects_column {
    OBJECT_ID,
    OBJECT_CLASS,
    OBJECT_SHALLOW,
    OBJECT_RETAINED,
    OBJECT_DOMINATOR,
    OBJECT_REACHABILITY,
    OBJECT_CLASS_ID,
};

enum objects_plan {
    ALL_OBJECTS,
    OBJECT_BY_ID,
    OBJECTS_BY_DOMINATOR,
    OBJECTS_WITHOUT_DOMINATOR,
    OBJECTS_BY_CLASS,
    OBJECTS_BY_CLASS_ID,
    OBJECTS_BY_CLASS_LIKE,
    OBJECTS_BY_CLASS_GLOB,
    OBJECTS_GROUPED_BY_DOMINATOR,
    OBJECTS_LARGEST_FIRST,
};

/* In a plan's name, what follows this is a list of order keys. */
#define ORDER_MARK '#'

void plan_objects(const struct virtual_table *table, struct database *database,
                  sqlite3_index_info *info);

/* Whether a class's name meets the key of a plan that goes by class. */
bool class_matches(enum objects_plan plan, const char *key, const char *name);

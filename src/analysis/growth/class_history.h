/* Each class's objects in each of several dumps, matched by a name that lasts from run to run. */
#pragma once

#include "analysis/growth/spanning_tree.h"

/* Between the first dump and the last, in a format whose ids last. */
struct turnover {
    struct amount added;
    struct amount removed;
    size_t first_new; /* in `new_nodes` */
};

struct class_history {
    size_t dump_count;
    struct names names;
    struct map class_of_name;

    /* By class. */
    u32_array name;
    ARRAY(struct amount) amounts;     /* `dump_count` for each */
    ARRAY(struct turnover) turnovers; /* empty if the ids were not compared, or do not match */
    u32_array new_nodes;              /* of the last dump, by class and then id */
};

/* A dump that has been counted. */
struct type_classes {
    const struct spanning_tree *spanning;
    u32_array class_of_type;
};

static inline void type_classes_free(struct type_classes *classes)
{
    array_free(&classes->class_of_type);
}

/* `classes` starts zeroed; it is needed only for `compare_ids`. */
bool count_classes(struct class_history *history, size_t dump, const struct spanning_tree *spanning,
                   const struct tree *tree, unsigned threads, struct type_classes *classes,
                   struct error *error);

/* Takes a dump's amounts from another history, whose classes they go by. */
bool copy_classes(struct class_history *history, size_t dump, const struct class_history *other,
                  const struct amount *amounts, size_t count, struct error *error);

/* Call this after the last count. It finds nothing if the dumps are of different processes. */
bool compare_ids(struct class_history *history, const struct type_classes *first,
                 const struct type_classes *last, unsigned threads, struct error *error);

void class_history_free(struct class_history *history);

static inline const struct amount *class_amounts(const struct class_history *history, size_t class)
{
    return &history->amounts.at[class * history->dump_count];
}

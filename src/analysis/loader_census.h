/* A heap's class loaders, grouped by their class. */
#pragma once

#include "analysis/dominators/tree.h"
#include "languages/runtime_rules.h"

/* What a loader or a group has defined. Array classes do not count as classes. */
struct defined {
    uint32_t classes;
    uint32_t duplicates;     /* of those, how many have the name of another loader's class */
    struct amount instances; /* reachable, with their shallow size */
    uint64_t retained;       /* by the loaders and their classes */
};

struct counted_loader {
    uint32_t node; /* NONE for the boot loader */
    uint32_t position;
    uint32_t group;
    struct loader_facts facts;
    struct defined defined;
};

struct loader_group {
    const char *name; /* of their class; NULL for the boot loader */
    uint32_t first;   /* in the list of loaders */
    uint32_t count;
    uint32_t stopped;
    uint32_t unreachable; /* which are in none of the other figures */
    struct defined defined;
};

struct duplicate_class {
    const char *name;
    uint32_t count;
};

struct loader_census {
    ARRAY(struct counted_loader) loaders;     /* by group, and then largest first */
    ARRAY(struct loader_group) groups;        /* most duplicates first; each has a living loader */
    ARRAY(struct duplicate_class) duplicates; /* commonest first */
};

/* The language has `runtime` rules. */
bool take_loader_census(struct interpreter *interpreter, const struct tree *tree, unsigned threads,
                        struct loader_census *census, struct error *error);
void loader_census_free(struct loader_census *census);

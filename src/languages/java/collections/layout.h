/* The table of Java's collections: one row for each class, in one file for each library.
 *
 * A row says where a class keeps its size and its elements, and how to walk them. A class's role,
 * size, entries and capacity, and the numbers that a redacted copy keeps, all come from its row.
 * A class without a row has no size and no entries, rather than wrong ones. A new row needs a
 * case in tests/e2e/containers, which is compared with what the collection's own iterator gives. */
#pragma once

#include "languages/java/java.h"

struct walk;
struct instance;

enum layout_kind {
    SEQUENCE,
    MAP,
    TABLE,  /* a map with two keys, a row and a column */
    SLICE,  /* keeps all of the list that it was cut from, which is then the thing to name */
    PART,   /* an entry or the like */
    BRANCH, /* a part that leads on to more of the collection, as a segment does */
    OTHER,  /* an exception to a later row's pattern */
};

/* How long an array a collection needs for what it holds. */
enum capacity {
    CAPACITY_UNKNOWN,
    CAPACITY_LIST,     /* a slot for each element */
    CAPACITY_HEAP,     /* the same, and at least one */
    CAPACITY_RING,     /* and one to spare */
    CAPACITY_OLD_RING, /* the same, in a power of two */
    CAPACITY_BUCKETS,  /* as many as the load factor asks for */
    CAPACITY_TABLE,    /* the same, in a power of two */
    CAPACITY_STRIPED,  /* a power of two that grows on reaching three quarters */
    CAPACITY_PAIRS,    /* a power of two, with keys beside values, at most two thirds full */
    CAPACITY_OPEN,     /* as CAPACITY_TABLE with a free slot, and one more for the null key */
    CAPACITY_FIXED,    /* links, or an array that cannot be cut */
};

typedef void walker(struct walk *walk, const struct instance *instance);

/* Gets each entry of an inner walk, and adds what it stands for to `walk->outer`. */
typedef void mapper(struct walk *walk, struct entry entry);

/* The strings after `walk` name fields. Other versions' names for a field follow after spaces. */
struct layout {
    const char *name; /* without the package; may have * and ?, and end with [] */
    enum layout_kind kind;
    walker *walk;      /* NULL if the entries are not known */
    const char *store; /* the array, the first node, or the collection that it wraps */

    /* Counters to add up. A dot leads on through an object, or each element of an array. With none,
     * a view has the size of what it wraps, and anything else is counted by walking it. */
    const char *size;
    const char *first;   /* the index at which its elements begin */
    const char *end;     /* and that at which they end */
    const char *key;     /* of a node, where it is not one of the usual names */
    const char *value;   /* likewise; or the array of values beside the keys in `store` */
    const char *next;    /* the link between nodes */
    const char *numbers; /* any other primitives that its walk or its capacity depends on */

    /* Of several rows with one name, the first applies whose `store` and `only_with` exist. */
    const char *only_with;
    mapper *map; /* turns each entry that `walk` finds into one other */
    enum capacity capacity;
    bool reversed;
    bool only_stores; /* a wrapper or a subclass that has no purpose beyond its elements */
};

/* The first two members of a library. The name ends with a dot. */
#define PACKAGE(name) name, sizeof(name) - 1

struct library {
    const char *package;
    size_t package_length;

    /* The end of the package's name that survives in a shaded copy; NULL if there are none. Where
     * applications use that ending too, a copy must also have the class `witness`. */
    const char *shaded;
    const char *witness;
    bool has_subpackages;
    const struct layout *layouts; /* the first that matches applies; ends with a NULL name */
};

extern const struct library JAVA_UTIL, JAVA_CONCURRENT, JAVA_ATOMIC, JAVA_LANG, SUN_UTIL, SUN_AWT,
    ANDROID_UTIL;
extern const struct library GUAVA_COLLECT, GUAVA_CACHE, CAFFEINE;
extern const struct library SCALA_IMMUTABLE, SCALA_MUTABLE, SCALA_CONCURRENT;
extern const struct library CLOJURE, KOTLIN, KOTLIN_BUILDERS, FASTUTIL;

/* A search for a class's rows: its own, then those of its ancestors. It starts with the two types
 * set to the class. */
struct layout_search {
    uint32_t type; /* that has the row */
    uint32_t base; /* the first class in the row's package; fields below it are the program's */
    const struct layout *layout;
};

bool next_layout(const struct heap *heap, struct layout_search *search);

/* Whether a field has one of the names. Scala's `a$b$Class$$name` counts as `name`. */
bool is_named(const char *field_name, const char *names);

/* An object's edges, without the one to its class, which follows its fields. */
struct edge_range java_field_edges(const struct heap *heap, uint32_t node);

/* structure.c. For dumps that lack fields: fills in all but `is_map` from the graph. */
void java_count_collection(const struct interpreter *interpreter, uint32_t node,
                           struct collection *collection);

/* The usual names in a node. */
#define KEY_NAMES "key _key referent k"
#define VALUE_NAMES "value val _value v valueReference"

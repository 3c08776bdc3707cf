/* What the phases of `find_waste` share. Each reads the file in order, on all cores. */
#pragma once

#include "base/map.h"
#include "waste/waste.h"

/* Of nodes or of values. A multiple of 32, so that no two tasks write to one word of a bitset. */
#define TASK_LENGTH 16384

#define MANY_REFERRERS UINT8_MAX

/* One object that could go, or shrink. */
struct finding {
    uint32_t node;
    uint32_t value; /* of a duplicate; otherwise NONE */
    uint64_t saving;
};

typedef ARRAY(struct finding) findings;

/* A collection that is empty, or has an array longer than it needs, or both. */
struct slack {
    uint32_t node;
    uint32_t array; /* NONE if it cannot be cut */
    uint64_t spare_bytes : 63;
    uint64_t empty : 1;
};

/* The part of its array that a string has, in a runtime whose strings can share one. */
struct slice {
    uint32_t node;
    uint32_t first;
    uint32_t count;
};

struct auditor {
    struct interpreter interpreter; /* its roles are borrowed */
    struct text text;
};

struct audit {
    const struct heap *heap;
    const struct tree *tree;
    struct interpreter *interpreter;
    const struct waste_rules *rules;
    struct work *work;
    struct waste *waste;
    ARRAY(struct auditor) auditors;    /* by worker */
    ARRAY(struct waste_class) classes; /* by type */

    /* By node. */
    u8_array traits;     /* TRAIT_NONE for garbage, and for what no total includes */
    u32_array parent;    /* on a shortest path, plus one */
    u8_array referrers;  /* strong references from what is reachable, other than counted strings */
    bitset settled;      /* the runtime's own, or already counted with an empty collection */
    bitset wide_strings; /* see `string_parts` */

    /* pair_key(contents, node) of what may be a duplicate. The contents are an array's node, or
     * the place of a string's text, or NONE. */
    u64_array candidates;
    ARRAY(struct slice) slices; /* sorted by node */
    ARRAY(struct slack) slacks;
    bool contradictory; /* some collection says that it is empty, and is not */
    bool blank;         /* the strings were redacted, by Holdfast or another tool */

    findings found[WASTE_KIND_COUNT];
};

HOT_INLINE enum trait audit_trait(const struct audit *audit, uint32_t node)
{
    return audit->traits.at[node];
}

/* The first node from this one on that has the trait, or NONE. */
HOT_INLINE uint32_t audit_next(const struct audit *audit, enum trait trait, uint32_t node)
{
    const uint8_t *found = memchr(audit->traits.at + node, (int)trait, audit->traits.count - node);
    return found ? (uint32_t)(found - audit->traits.at) : NONE;
}

#define FOR_EACH_WITH_TRAIT(node, audit, trait)                       \
    for (uint32_t node = audit_next(audit, trait, 0); (node) != NONE; \
         (node) = audit_next(audit, trait, (node) + 1))

HOT_INLINE const struct waste_class *audit_class(const struct audit *audit, uint32_t node)
{
    return &audit->classes.at[heap_type_of(audit->heap, node)];
}

/* NONE for the root, and for what no path reaches. */
HOT_INLINE uint32_t audit_parent(const struct audit *audit, uint32_t node)
{
    return node == audit->heap->graph.root ? NONE : audit->parent.at[node] - 1;
}

static inline size_t task_count(size_t items)
{
    return (items + TASK_LENGTH - 1) / TASK_LENGTH;
}

/* The phases, in order. */

/* survey.c: fills in `parent`, `referrers`, the strings among the candidates, and `slacks`. */
bool survey_heap(struct audit *audit, struct error *error);

/* collections.c */
bool find_wasteful_collections(struct audit *audit, struct error *error);

/* duplicates.c */
bool find_duplicates(struct audit *audit, struct error *error);

/* blame.c: adds up the findings in rows. */
bool assign_blame(struct audit *audit, struct error *error);

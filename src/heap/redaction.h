/* Copying a dump without its data. The language chooses the few values and keys that stay, and the
 * format writes the copy. Whatever neither can vouch for is left out. */
#pragma once

#include "base/map.h"
#include "base/writer.h"
#include "heap/inspector.h"

/* Stands for each string, in a format whose text cannot be set to zero. */
#define REDACTED "(redacted)"

/* Stands for a name that may be data. Known by its address. */
extern const char HIDDEN_NAME[];

/* Bytes of an array's elements that stay. Any other object that has a part stays whole. */
struct kept_part {
    uint32_t node;
    uint64_t first;
    uint64_t end;
};

#define WHOLE_OBJECT(kept_node) ((struct kept_part){kept_node, 0, UINT64_MAX})

/* What stays of one heap. */
struct kept {
    ARRAY(struct kept_part) parts; /* sorted by node */
    struct map keys;               /* by `hash_string` */
    bitset numbered_by_data;       /* nodes whose elements' indexes are values, such as ids */
};

void kept_free(struct kept *kept);

/* What a language provides. */
struct redaction_rules {
    /* Whether a primitive field stays in every object that has it. May be NULL. */
    bool (*keeps_field)(const char *class_name, const char *field_name);
    bool (*choose)(const struct heap *heap, struct kept *kept, struct error *error);
    bool (*was_applied)(struct inspector *inspector); /* the heap is such a copy */
    bool has_keys;                                    /* the names of properties may be data */
    const char *const *remains; /* what a copy still tells, in words; ends with NULL */
};

/* `kept` starts zeroed. */
bool kept_choose(struct kept *kept, const struct redaction_rules *rules, const struct heap *heap,
                 struct error *error);

enum tally {
    REMOVED_VALUES,
    REMOVED_ARRAYS,
    REMOVED_ARRAY_BYTES,
    REMOVED_SYMBOLS,
    REMOVED_RECORDS,
    REMOVED_STRINGS,
    REMOVED_KEYS,
    REMOVED_INDEXES,
    REMOVED_NAME_PARTS,
    KEPT_NAMES,
    KEPT_VALUES,
    KEPT_TEXTS,
    TALLY_COUNT
};

struct redaction {
    const struct redaction_rules *rules;
    struct kept kept;
    struct writer writer; /* the format leaves it at the end of the copy */
    uint64_t tallies[TALLY_COUNT];
};

void redaction_free(struct redaction *redaction);

/* Telling a program's names from its data, for everything that is meant to be passed on.
 *
 * A name stays only if its language can trace it to the source. The language first gathers evidence
 * from the heap, such as the names that compiled code spells out, and then judges each name by that
 * evidence and by what the name is used as. `redact` has the format write a copy by those
 * judgements, and mask.h applies them to a heap in memory, for reports and profiles. */
#pragma once

#include "base/map.h"
#include "base/writer.h"
#include "heap/inspector.h"

/* Stands for each string, in a format whose text cannot be set to zero. */
#define REDACTED "(redacted)"

/* The key of the fact by which a reader says that its file is a redacted copy. */
#define REDACTED_FACT "redacted"

/* Stands for a name that may be data. Known by its address. */
extern const char HIDDEN_NAME[];

enum name_use {
    NAME_OF_CLASS,
    NAME_OF_OBJECT, /* its own, such as a function's or a module's; also of a frame's function */
    NAME_OF_MEMBER, /* that the runtime calls a field */
    NAME_OF_KEY,    /* a property, which a program can make from any string */
    NAME_OF_VARIABLE,
    NAME_OF_FILE,
    NAME_OF_THREAD,
    NAME_USE_COUNT
};

struct redaction_rules;

/* What one heap shows of where its names came from. Once gathered, any thread may read it. */
struct evidence {
    const struct redaction_rules *rules;
    struct map marks; /* by the hash of a name: the language's own bits */
    bool is_copy;     /* the heap is redacted, so only the source's names are left in it */
    bool failed;      /* to get memory for a mark */
};

/* The one mark that all languages share. */
#define IN_SOURCE 1U

/* `evidence` starts zeroed, and must be freed even after a failure. */
bool evidence_gather(struct evidence *evidence, const struct redaction_rules *rules,
                     const struct heap *heap, struct error *error);
void evidence_free(struct evidence *evidence);

void evidence_mark(struct evidence *evidence, const char *name, size_t length, unsigned marks);
unsigned evidence_marks(const struct evidence *evidence, const char *name, size_t length);

/* Marks each of the words, which spaces separate, as in the source. */
void evidence_add_words(struct evidence *evidence, const char *words);

static inline void evidence_add(struct evidence *evidence, const char *name)
{
    evidence_mark(evidence, name, strlen(name), IN_SOURCE);
}

static inline bool evidence_has(const struct evidence *evidence, const char *name)
{
    return evidence_marks(evidence, name, strlen(name)) & IN_SOURCE;
}

bool is_from_source(const struct evidence *evidence, enum name_use use, const char *name);

/* Appends the name with HIDDEN_NAME for whatever in it may be data. A thread is left unnamed. */
void add_public_name(struct text *text, const struct evidence *evidence, enum name_use use,
                     const char *name);

/* Whether the name is like one of the patterns, in which `#` is a counter of a few digits. The list
 * ends with NULL. */
bool is_numbered_name(const char *const *patterns, const char *name);

/* Bytes of an array's elements that stay. Any other object that has a part stays whole. */
struct kept_part {
    uint32_t node;
    uint64_t first;
    uint64_t end;
};

#define WHOLE_OBJECT(kept_node) ((struct kept_part){kept_node, 0, UINT64_MAX})

/* The values that stay in the copy of one heap. */
struct kept {
    ARRAY(struct kept_part) parts; /* sorted by node */
    bitset numbered_by_data;       /* nodes whose elements' indexes are values, such as ids */
};

void kept_free(struct kept *kept);

/* What a language provides. */
struct redaction_rules {
    bool (*is_from_source)(const struct evidence *evidence, enum name_use use, const char *name);
    bool (*was_applied)(struct inspector *inspector); /* the heap is a redacted copy */
    const char *const *remains; /* what a copy still tells, in words; ends with NULL */
    bool declares_members;      /* no field's or variable's name can be made at run time */
    bool has_sparse_arrays;     /* any element's index may be a key */

    /* The rest may be NULL. */
    bool (*gather)(struct evidence *evidence, struct inspector *inspector, struct error *error);
    /* For a name that is not from the source as a whole. */
    void (*add_public_parts)(struct text *text, const struct evidence *evidence, enum name_use use,
                             const char *name);
    /* Whether a primitive field stays in every object that has it. */
    bool (*keeps_field)(const char *class_name, const char *field_name);
    bool (*choose)(const struct heap *heap, struct kept *kept, struct error *error);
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
    struct evidence evidence;
    struct kept kept;
    struct writer writer; /* the format leaves it at the end of the copy */
    uint64_t tallies[TALLY_COUNT];

    /* For a format whose dumps have a second file: begins the copy of that, under the first copy's
     * name and this suffix. Returns its writer, or fails with NULL. */
    struct writer *(*begin_companion)(struct redaction *redaction, const char *suffix);
};

void redaction_free(struct redaction *redaction);

/* Appends what stays of a name that has these uses, a bit for each, and counts it. Names that lose
 * their end get a number each, so that they stay distinct. Returns whether this one did. */
bool redaction_add_name(struct redaction *redaction, struct text *text, unsigned uses,
                        const char *name);

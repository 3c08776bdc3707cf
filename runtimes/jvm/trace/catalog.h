/* What rewritten code refers to. A frame may run such code long after its recording has ended, so
 * nothing here is ever freed. Instead each thing is kept once, and a later recording that needs the
 * same finds it again. Functions give NULL without memory, and never call the JVM. */
#pragma once

#include "jvm/bytecode/plan.h"
#include "jvm/jvm.h"

#include <stdatomic.h>

/* A class, a field, or all of a class's methods of one name. Each number is the generation of the
 * last recording in which that was so. */
struct known {
    struct hf_symbol symbol;
    _Atomic uint32_t traced_in;
    _Atomic uint32_t watched_in;
    _Atomic uint32_t seen_in;
    _Atomic uint32_t rewritten_in;
    atomic_bool is_stale;                /* a class, with hooks that it has proved not to need */
    _Atomic(struct known *) declared_as; /* a field, once it is known which class's it is */
};

/* A method as a call names it. */
struct called {
    const char *owner;
    const char *name;
    const char *descriptor;
    _Atomic(struct callee *) callees;
};

struct switch_table {
    int32_t otherwise;
    uint32_t count;
    struct switch_case {
        int32_t key;
        int32_t offset;
    } cases[];
};

struct site {
    uint16_t location;
    uint8_t opcode;
    uint8_t letter : 7; /* of a field's type */
    uint8_t is_watched : 1;
    int32_t line : 30;
    uint32_t use : 2;
    union {
        int64_t offset;
        struct known *field;
        struct called *called;
        const struct switch_table *table;
    };
};

struct woven_method {
    _Atomic uint32_t generation;
    uint32_t number;
    atomic_bool is_stale;
    atomic_bool may_be_mounting; /* see `is_mounting` in strands.h */
    struct known *known;
    uint16_t traced;
    uint16_t result; /* its type's letter */
    uint32_t site_count;
    struct site sites[];
};

#define MOST_WOVEN_METHODS (1U << 22)

extern _Atomic(struct woven_method *) woven_methods[MOST_WOVEN_METHODS];

/* The class's name is as in source. The others may be NULL. */
struct known *catalog_known(const char *class_name, const char *name, const char *file);

/* With dots for its slashes. */
const char *catalog_name(struct span text);

struct known *catalog_field(const struct reference *field);
struct known *catalog_method_of(const struct class_file *file, const struct declaration *method);
struct woven_method *catalog_woven(const struct plan *plan);

/* OCaml's runtime, as found by its symbols. Its headers are not used, so that one build serves
 * every version; what they say of the layouts is here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An integer is odd. Anything else points just past a block's header. */
typedef uintptr_t value;

/* Where the live values are when a call returns to `return_address`. */
struct descriptor {
    uintptr_t return_address;
    uint16_t size_and_flags;
    uint16_t live_count;
    uint16_t live[]; /* an even offset in the frame, or twice a register's index plus one */
};

#define RETURNS_TO_C 0xffff
#define HAS_DEBUG_INFO 1
#define IS_ALLOCATION 2

/* What CAMLparam and CAMLlocal link into a list, innermost first. */
struct local_roots {
    const struct local_roots *next;
    intptr_t table_count;
    intptr_t item_count;
    const value *tables[5];
};

/* A stack of OCaml 5. */
struct fiber {
    const char *sp;
    void *exception;
    const struct fiber_handler {
        value closures[3];
        const struct fiber *parent;
    } * handler; /* just past the stack's high end */
};

/* A domain's state is an array of words. These are indexes in it. */
struct state_layout {
    uint8_t young_pointer;
    uint8_t young_start;
    uint8_t young_end;
    uint8_t stack; /* 4: the stack pointer, and then the return address; 5: the fiber */
    uint8_t registers;
    uint8_t local_roots;
    uint8_t minor_count; /* only in 4 */
    uint8_t domain;      /* only in 5 */
};

struct location {
    int is_valid;
    int is_raise;
    const char *file;
    const char *function;
    int line;
    int rest[8];
};

struct runtime {
    char version[16];
    bool has_domains;
    struct state_layout layout;
    const uintptr_t *minor_count; /* the rest only in 5 */
    const uintptr_t *compaction_count;
    const uintptr_t *nurseries_start;
    const uintptr_t *nurseries_end;
};

extern struct runtime runtime;

/* NULL if it is a program that can be recorded. Otherwise why not, which is empty if it is not
 * OCaml's at all. */
const char *runtime_find(void);

void *runtime_symbol(const char *name);

/* Of the domain that this thread is running. */
const uintptr_t *runtime_state(void);

/* Whether it is in the assembly code between OCaml and C. */
bool is_in_glue(uintptr_t address);

/* NULL if there is none. */
const struct descriptor *descriptor_for(uintptr_t return_address);

/* Not valid if the code was compiled without -g. */
struct location location_of(const struct descriptor *descriptor);

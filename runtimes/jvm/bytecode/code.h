/* A method's Code attribute, decoded and checked: every jump and range is on an instruction. */
#pragma once

#include "hotspot/opcodes.h"
#include "jvm/bytecode/class_file.h"

struct instruction {
    uint16_t location;
    uint16_t size;
    /* A short or wide form has its plain one here: `aload` for `aload_0`, `goto` for `goto_w`. */
    uint8_t opcode;
    bool is_target; /* of a jump or a switch */
    bool starts_line;
    int32_t line;       /* -1 if unknown */
    int32_t later_line; /* of what follows, if it starts a line */
    uint32_t operand;   /* the slot or constant; for a jump, the instruction that it reaches */
};

/* In instructions. */
struct handler {
    uint32_t start;
    uint32_t end;
    uint32_t target;
    uint32_t type;
};

struct code {
    const struct class_file *file;
    const struct declaration *method;
    uint32_t max_stack;
    uint32_t max_locals;
    struct span bytecode;
    struct span attributes; /* with their count */
    struct span stack_map;
    bool needs_stack_map;             /* if it is to pass the type-checking verifier */
    struct instruction *instructions; /* and one more, for the end */
    uint32_t count;
    uint32_t *index_at; /* one more than the index of the instruction at each location, or 0 */
    struct handler *handlers;
    uint32_t handler_count;
};

/* It must be freed even after a failure. */
bool code_decode(struct code *code, const struct class_file *file, const struct declaration *method,
                 struct span body);
void code_free(struct code *code);

/* False unless an instruction begins there, or the code ends there. */
bool code_find(const struct code *code, int64_t location, uint32_t *index);

/* Reads a switch's cases in the order of their keys. */
struct cases {
    struct span rest;
    bool has_keys;
    uint32_t left;
    int32_t otherwise; /* an offset, like `offset` */
    int32_t key;
    int32_t offset;
    int64_t next_key;
};

struct cases cases_of(const struct code *code, const struct instruction *instruction);
bool cases_next(struct cases *cases);

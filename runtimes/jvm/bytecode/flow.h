/* The types of the locals and of the stack at each instruction in turn, found as the type-checking
 * verifier finds them: from the frames that the method declares, with no merging. */
#pragma once

#include "jvm/bytecode/code.h"

/* As in a StackMapTable. */
enum type_tag {
    TYPE_TOP,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_LONG,
    TYPE_NULL,
    TYPE_UNREADY_THIS, /* before the call of super() or this() */
    TYPE_OBJECT,
    TYPE_UNREADY, /* before the call of its constructor */
};

struct type {
    enum type_tag tag;
    bool is_array_of; /* it is an array of what `name` says */
    uint32_t index;   /* of an object's class constant, if known; of an unready one's `new` */
    struct span name; /* as in a class constant */
};

/* A long or a double takes two slots, of which the second is TYPE_TOP. */
struct types {
    struct type *slots;
    uint32_t count;
    uint32_t capacity;
};

struct flow {
    const struct code *code;
    struct types locals;
    struct types stack;
    bool is_early;  /* in a constructor, before `this` is ready */
    bool has_frame; /* the current instruction declares one */
    bool failed;

    struct types declared; /* the locals of the last frame */
    struct span frames;
    uint32_t frames_left;
    int64_t next_frame; /* its location, or -1 */
    uint32_t next_kind;
};

static inline bool is_wide(struct type type)
{
    return type.tag == TYPE_LONG || type.tag == TYPE_DOUBLE;
}

/* It must be freed even if it has failed. */
void flow_begin(struct flow *flow, const struct code *code);
void flow_free(struct flow *flow);

/* For each instruction in order: the first gives the types before it, the second those after. */
void flow_arrive(struct flow *flow, uint32_t index);
void flow_execute(struct flow *flow, uint32_t index);

/* Before an invoke or a putfield: the object that it is about. */
struct type flow_subject(const struct flow *flow, uint32_t index);

/* In slots. It needs no flow. */
struct stack_effect {
    uint32_t taken;
    uint32_t left;
};

struct stack_effect stack_effect_of(const struct code *code, uint32_t index);

/* The slots of a method's parameters, without `this`; and what follows them. */
uint32_t parameter_slots(struct span descriptor, struct span *result);

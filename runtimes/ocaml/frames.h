/* The frames of the running thread, innermost first, as the collector finds them. */
#pragma once

#include "ocaml/runtime.h"

struct frame {
    const struct descriptor *descriptor; /* NULL past the last */
    const char *sp;
    const value *registers; /* as they were saved for a collection, or a call from C */
    const struct fiber *fiber;
};

struct frame first_frame(const uintptr_t *state);
void step_to_caller(struct frame *frame);

static inline uintptr_t return_address_of(const struct frame *frame)
{
    return ((const uintptr_t *)(frame->sp + (frame->descriptor->size_and_flags & ~3)))[-1];
}

static inline bool is_register(uint16_t live)
{
    return live & 1;
}

static inline const value *live_place(const struct frame *frame, uint16_t live)
{
    return is_register(live) ? frame->registers + live / 2 : (const value *)(frame->sp + live);
}

#define REGISTER_NAMES                                                                          \
    {                                                                                           \
        "rax", "rbx", "rdi", "rsi", "rdx", "rcx", "r8", "r9", "r12", "r13", "r10", "r11", "rbp" \
    }
#define REGISTER_COUNT 13

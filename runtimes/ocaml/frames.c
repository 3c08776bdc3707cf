#include "ocaml/frames.h"

/* Where C code has called back into OCaml, these lie just past the last frame. */
struct link_of_4 {
    void *trap[2];
    const char *sp;
    uintptr_t return_address;
    const value *registers;
};

struct link_of_5 {
    void *trap_and_c_stack[3];
    const value *registers;
};

/* A run of OCaml frames has its return address first, or after a frame pointer if the compiler was
 * built to keep those. */
static void enter_run(struct frame *frame, const char *sp)
{
    while (frame->fiber && sp == (const char *)frame->fiber->handler) {
        frame->fiber = frame->fiber->handler->parent;
        sp = frame->fiber ? frame->fiber->sp : NULL;
    }
    frame->descriptor = NULL;
    for (size_t words = 1; sp && words <= 2 && !frame->descriptor; words++) {
        frame->sp = sp + words * sizeof(value);
        frame->descriptor = descriptor_for(((const uintptr_t *)frame->sp)[-1]);
    }
}

static void pass_over_c(struct frame *frame)
{
    while (frame->descriptor && frame->descriptor->size_and_flags == RETURNS_TO_C) {
        if (runtime.has_domains) {
            const struct link_of_5 *link = (const struct link_of_5 *)frame->sp;
            frame->registers = link->registers;
            enter_run(frame, (const char *)(link + 1));
        } else {
            const struct link_of_4 *link = (const struct link_of_4 *)frame->sp;
            *frame = (struct frame){link->sp ? descriptor_for(link->return_address) : NULL,
                                    link->sp, link->registers, NULL};
        }
    }
}

struct frame first_frame(const uintptr_t *state)
{
    const uintptr_t *stack = &state[runtime.layout.stack];
    struct frame frame = {.registers = (const value *)state[runtime.layout.registers]};
    if (runtime.has_domains && (frame.fiber = (const struct fiber *)stack[0]))
        enter_run(&frame, frame.fiber->sp);
    else if ((frame.sp = (const char *)stack[0]))
        frame.descriptor = descriptor_for(stack[1]);
    pass_over_c(&frame);
    return frame;
}

void step_to_caller(struct frame *frame)
{
    uintptr_t return_address = return_address_of(frame);
    frame->sp += frame->descriptor->size_and_flags & ~3;
    frame->descriptor = descriptor_for(return_address);
    pass_over_c(frame);
}

/* The JVM's threads, their frames and the references that those hold: on a platform thread's stack,
 * and in the chunks on the heap where a virtual thread's frames wait. Frames are those of x86-64.
 */
#pragma once

#include "hotspot/compiled_code.h"
#include "hotspot/local_types.h"

/* A place in a method, which many frames may share. */
struct vm_site {
    uint64_t method;
    uint32_t location;
    bool has_references;
    uint64_t references; /* of its first 64 slots, when it is interpreted */
};

enum local_kind {
    LOCAL_IN_SLOT,  /* past the method's variables, the slots are its operand stack */
    LOCAL_IN_FIELD, /* of the slot's object, which the compiler has optimised away */
    LOCAL_JNI,
};

struct vm_local {
    uint64_t object;
    uint32_t depth; /* NONE if the thread has no frames */
    uint16_t slot;
    uint8_t kind;
};

struct vm_thread {
    uint64_t object; /* of a virtual thread, 0 until marking finds it */
    uint32_t first_frame, frame_count;
    uint32_t first_local, local_count; /* in the order of their frames and slots */
};

struct vm_stacks {
    struct vm_classes *classes;
    LIST(struct vm_thread) threads;
    LIST(uint32_t) frames; /* indexes of sites, the innermost first */
    LIST(struct vm_local) locals;
    LIST(struct vm_site) sites;
    struct lookup site_by_place;
    struct lookup thread_by_continuation;
    struct local_types local_types;

    uint64_t interpreter, interpreter_size, call_stub_return;
    uint64_t enter_special; /* the method by which a carrier runs a continuation */
    struct {
        uint32_t carried, of_virtual_thread, tail;
        uint32_t parent, size, sp, bottom, argument_size, flags;
    } fields; /* of Thread, VirtualThread, Continuation and StackChunk */
    struct frame_values values;
};

void vm_stacks_init(struct vm_stacks *stacks, struct vm_classes *classes);
void vm_stacks_free(struct vm_stacks *stacks);

struct machine_frame {
    uint64_t pc, sp, fp;
};

struct platform_thread {
    uint64_t address; /* of its JavaThread */
    uint64_t object;
    uint64_t stack_low, stack_high;
    uint64_t made_up_frame; /* a method to show on top of its stack, or 0 */
};

/* The last Java frame of a thread that is outside Java code. Its `sp` is 0 if there is none. */
struct machine_frame anchored_frame(const struct hotspot *vm, uint64_t anchor);

bool is_java_code(const struct vm_stacks *stacks, uint64_t pc);

/* Adds the thread, after the virtual one that it carries. It adds nothing, and is false, if its
 * frames do not lead from `top` to its first. With `top_is_running`, that frame may be at any
 * instruction and gives no references; `*unread_end` is then where its part of the stack ends. */
bool walk_platform_thread(struct vm_stacks *stacks, const struct platform_thread *thread,
                          struct machine_frame top, bool top_is_running, uint64_t *unread_end);

/* Gives a mounted one its object, or adds one that has frames in its chunks. */
bool add_virtual_thread(struct vm_stacks *stacks, uint64_t object);

/* Whether a word that may be anything is the address of an object. */
bool looks_like_object(const struct vm_classes *classes, uint64_t word);

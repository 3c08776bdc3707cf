/* The class that rewritten code calls. It is in java.lang because every module reads that package
 * and class loaders leave it to the JVM.
 *
 * Each hook is a public method that passes its arguments to a private native one, and after them
 * the id of the virtual thread, or 0 on any other. The last arguments are the method's number and,
 * for some, the site's place among the method's. */
#pragma once

#include "jvm/bytecode/pool.h"

#define HOOK_CLASS "java/lang/HoldfastHooks"

/* Above the code that a hook reports on: the native method and the public one. */
#define HOOK_FRAMES 2

/* The three that take a value are in the same order in both families. */
enum hook {
    HOOK_ENTER,
    HOOK_EXIT,
    HOOK_EXIT_INTEGER,
    HOOK_EXIT_REAL,
    HOOK_EXIT_OBJECT,
    HOOK_FIELD_INTEGER, /* the value, and its holder or else its class */
    HOOK_FIELD_REAL,
    HOOK_FIELD_OBJECT,
    HOOK_UNWIND, /* the exception, and the site at which it came or else -1 */
    HOOK_CATCH,
    HOOK_MOVE,
    HOOK_TEST, /* the two operands of a jump */
    HOOK_COMPARE,
    HOOK_INVOKE,    /* the receiver */
    HOOK_DELEGATE,  /* a constructor is about to call another, where no handler may cover it */
    HOOK_DELEGATED, /* that has returned */
    HOOK_COUNT
};

struct hook_method {
    const char *name;
    const char *descriptor;
    const char *native_descriptor;
};

extern const struct hook_method HOOKS[HOOK_COUNT];

/* Whether the hooks themselves call it. */
bool hooks_call(struct span class, struct span method);

void hook_class_write(struct bytes *out, bool has_virtual_threads);

/* Rewriting a class file so that chosen methods call the hooks. It knows nothing of a live JVM. */
#pragma once

#include "jvm/bytecode/bytes.h"
#include "jvm/bytecode/plan.h"

#define LONGEST_SHORT_JUMP INT16_MAX

struct rewriter {
    uint32_t longest_jump; /* longer ones are made wide */
    void *context;

    /* What to report of the method, in settings.h's bits. */
    uint32_t (*choose)(void *context, const struct declaration *method);

    /* Whether an access must be reported whatever its method. NULL if none in this class can be. */
    bool (*watches)(void *context, const struct reference *field, bool is_write);

    /* Sets the plan's number. Returns why the method must be left alone, or NULL. */
    const char *(*enrol)(void *context, struct plan *plan);

    /* For each method that needed hooks, with why it has none, or NULL if it has them. */
    void (*conclude)(void *context, const struct declaration *method, const char *refusal);
};

/* False if no method has changed. */
bool rewrite_class(const struct class_file *file, const struct rewriter *rewriter,
                   struct bytes *out);

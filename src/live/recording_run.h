/* Records a program that it starts, or a JVM that is running. */
#pragma once

#include "base/text.h"
#include "common/settings.h"

#include <sys/types.h>

struct recording_order {
    struct settings settings;
    char *const *program; /* its words; NULL to attach */
    pid_t pid;
    uint64_t duration; /* of an attachment, in nanoseconds; 0 for until a signal */

    /* Both are optional. The first gets a pattern that matches nothing yet, or "". `follow` is
     * called often, and once at the end, with where the file is. */
    void (*on_begun)(void *context, uint64_t rewritten_methods, const char *unmatched);
    void (*follow)(void *context, const char *path, bool last);
    void *context;
};

/* `*status` is the program's, as a shell would give it. */
bool record_program(const struct recording_order *order, int *status, struct error *error);

bool record_running(const struct recording_order *order, bool *jvm_ended, struct error *error);

/* Makes a recording. A program that it starts gets the bindings and the settings through its
 * environment; a running JVM gets the agent by an attach, and the settings in a message. */
#pragma once

#include "base/text.h"
#include "common/settings.h"

#include <sys/types.h>

struct recording_request {
    struct settings settings;
    char *const *program; /* its words; NULL to attach */
    pid_t pid;
    uint64_t duration; /* of an attachment, in nanoseconds; 0 for until a signal */

    /* Both are optional. The first gets a pattern that matches nothing yet, or "". `follow` is
     * called often, and once at the end, with where the file is. */
    void (*on_begun)(void *context, uint64_t rewritten_methods, const char *unmatched);
    void (*follow)(void *context, const char *path, bool last);
    void *context;
    bool writes_output; /* the user asked for something of ours on standard output */
};

/* See `child_program_run`. */
bool record_program(const struct recording_request *request, int *status, struct error *error);

bool record_running(const struct recording_request *request, bool *jvm_ended, struct error *error);

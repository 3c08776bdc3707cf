/* The memory of a running process, and the symbols that its program and libraries export. Those are
 * read from the loader's own tables, so they are right in a container, and after an upgrade has
 * replaced the files. Reading does not disturb the process, but needs the right to trace it. */
#pragma once

#include "live/process.h"

/* A program or a library, by the addresses of its dynamic tables. */
struct loaded_object {
    uint64_t base;
    uint64_t symbols;
    uint64_t names;
    uint64_t hashes;
    uint64_t versions;
};

struct process_image {
    int memory;
    ARRAY(struct loaded_object) objects; /* in the order in which the loader searches them */
};

#define PROCESS_IMAGE_CLOSED \
    {                        \
        .memory = -1         \
    }

/* A statically linked program has no objects. */
bool process_image_open(struct process_image *image, const struct process *process,
                        struct error *error);
void process_image_close(struct process_image *image);

bool process_image_read(const struct process_image *image, uint64_t address, void *bytes,
                        size_t size);

/* Fails if the process has ended or called exec, after which no address that was found means
 * anything. One that was never opened passes. */
bool process_image_check(const struct process_image *image, const struct process *process,
                         struct error *error);

/* The address of the first definition, or 0. */
uint64_t process_image_symbol(const struct process_image *image, const char *name);

/* Names the setting or capability that keeps us from tracing the process. Always false. */
bool fail_tracing(const struct process *process, struct error *error);

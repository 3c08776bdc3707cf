/* A process's mappings, and what an address among them says about a thread that is stopped there.
 */
#pragma once

#include "live/process_image.h"

enum code_kind {
    NOT_CODE,
    CODE_OF_C_LIBRARY,
    CODE_WITH_LOCKS, /* the loader, an allocator, or the kernel's functions that those call */
    CODE_WITHOUT_FILE,
    CODE_OF_PROGRAM, /* and of any other library */
};

struct mapping {
    uint64_t begin;
    uint64_t end;
    enum code_kind code;
    size_t path; /* where it begins in `paths` */
};

struct address_space {
    ARRAY(struct mapping) mappings;
    struct text paths;
    uint64_t signal_return; /* the C library's code that calls rt_sigreturn */
    uint64_t unmap;         /* its munmap */
};

/* It may be read again, as the mappings change. */
bool address_space_read(struct address_space *space, const struct process *process,
                        const struct process_image *image, struct error *error);
void address_space_free(struct address_space *space);

enum code_kind code_kind_at(const struct address_space *space, uint64_t address);

/* Empty if no file is mapped there. */
const char *path_at(const struct address_space *space, uint64_t address);

/* Whether a stack has `size` bytes below that address, or can grow to have them. */
bool has_stack_below(const struct address_space *space, uint64_t address, uint64_t size);

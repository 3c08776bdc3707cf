/* Starts a page of code that runs on a thread of its own (copier/thread.h) in another process. */
#pragma once

#include "live/injection.h"

struct imported_function {
    const char *name;
    size_t offset; /* of its pointer in the page's data */
};

/* Fills in the addresses that the functions have in the process. */
bool import_functions(const struct process *process, const struct process_image *image,
                      const struct imported_function *functions, size_t count, void *data,
                      struct error *error);

/* `file` is among the bindings, and has the code. The injection gives all else; its data begins
 * with a `struct injected_thread`, which is filled in here. */
bool inject_thread(const struct process *process, const struct process_image *image,
                   const char *file, struct injection injection, struct injected *injected,
                   struct error *error);

/* A file that a command reads, before anything is read from it: its bytes, its format, and the
 * cache for what is made of it. */
#pragma once

#include "formats/format.h"
#include "heap/cache.h"

/* Must not be moved while it is open. */
struct input_file {
    struct source source;
    const struct format *format;
    struct cache cache;
    bool caching;
    /* Set before it is opened, to have a large index saved while the first question is answered.
     * The asker then calls `snapshot_finish_saving`. */
    bool saves_meanwhile;
    struct error cache_trouble; /* why the index was not saved; an empty message if it was */
};

/* Holds the whole process to so much resident memory. Only before any file is opened. */
void inputs_limit_memory(uint64_t bytes);

/* That limit, or else what was free at first. */
uint64_t inputs_memory(void);

/* Recognises the format. `file` starts zeroed, and must be closed even after a failure.
 * `symbols` is as in `struct read_options`. */
bool input_file_open(struct input_file *file, const char *path, const char *symbols, bool use_cache,
                     struct work *work, struct error *error);
void input_file_close(struct input_file *file);

/* Makes the source readable by offset, from a cached copy if there is one. */
bool input_file_unpack(struct input_file *file, struct work *work, struct error *error);

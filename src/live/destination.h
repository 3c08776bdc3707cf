/* Where a snapshot goes: a file, which gets its name only when it is whole, or standard output. */
#pragma once

#include "base/private_file.h"

#include <string.h>

/* The name may have been taken since the work began, so `may_replace` is asked again at the last
 * moment. That is NULL if the name is ours alone. */
struct destination {
    const char *path;                                           /* "-" for standard output */
    bool (*may_replace)(const void *context, const char *path); /* fails into the caller's error */
    const void *context;
};

static inline bool destination_is_stream(const struct destination *destination)
{
    return strcmp(destination->path, "-") == 0;
}

/* Fails unless the folder is there and the name is free or a regular file's. */
bool check_output(const char *output, struct error *error);

/* The same, and gives a path that another process can use, with room for a suffix. */
bool absolute_output(const char *output, char path[PATH_MAX], struct error *error);

/* As `check_output`, but standard output will do too unless it is a terminal. */
bool destination_check(const struct destination *destination, struct error *error);

/* For a snapshot that we write ourselves. Write to `draft->fd` in order, as it may be a pipe. The
 * draft starts with an `fd` of -1, and is closed with `private_file_close`. */
bool destination_begin(const struct destination *destination, struct private_file *draft,
                       struct error *error);
bool destination_publish(const struct destination *destination, struct private_file *draft,
                         struct error *error);

/* Keeps our other commands from the name between judging it and taking it. Close what it returns,
 * which may be -1. */
int destination_lock(const struct destination *destination);

/* The name of a further file of the same snapshot: with the part "worker-1", app.heapsnapshot.gz
 * gives app.worker-1.heapsnapshot.gz. */
bool sibling_path(const char *output, const char *part, char path[PATH_MAX], struct error *error);

/* False leaves the cause in errno. */
bool copy_contents(int from, int to);

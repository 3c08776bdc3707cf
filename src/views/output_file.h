/* A file that a command writes. It gets its name only when it is whole, and takes the place only of
 * what the user can be taken to have meant: an empty file, one of the kind that the command writes,
 * or with --overwrite any other. A dump or a dump's companion is never replaced, since it may be
 * the only record of a failure. Kinds are told by content. */
#pragma once

#include "views/view.h"

struct output_file {
    struct private_file draft;
    char path[PATH_MAX];
};

#define OUTPUT_FILE_CLOSED ((struct output_file){.draft.fd = -1})

/* Fails if a regular file has that name and may not be replaced. */
bool check_replaceable(const struct answer *answer, const char *path);

/* The same, and fails for what is no regular file. The draft is made in `folder`, or with NULL
 * beside `path`. */
bool output_file_begin(struct output_file *file, const struct answer *answer, const char *path,
                       const char *folder);

/* Waits for the disk, and then checks the answer. */
bool output_file_finish(const struct output_file *file, const struct answer *answer);

/* Says in the result what was written, after any other files. */
bool output_file_publish(struct output_file *file, struct answer *answer);
void output_file_close(struct output_file *file);

/* Begins a line with the name and size that the result has. */
void print_written(struct page *page, const json_t *result);

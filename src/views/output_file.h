/* A file that a view of a dump or a recording writes. It gets its name only when it is whole. */
#pragma once

#include "views/view.h"

struct output_file {
    struct private_file draft;
    char path[PATH_MAX];
};

#define OUTPUT_FILE_CLOSED ((struct output_file){.draft.fd = -1})

/* Fails if publishing under that name would replace an input, or what is no file. The draft is made
 * in `folder`, or with NULL beside `path`. */
bool output_file_begin(struct output_file *file, const struct answer *answer, const char *path,
                       const char *folder);

/* Waits for the disk, and then checks the answer. */
bool output_file_finish(const struct output_file *file, const struct answer *answer);

/* Says in the result what was written, after any other files. */
bool output_file_publish(struct output_file *file, struct answer *answer);
void output_file_close(struct output_file *file);

/* Begins a line with the name and size that the result has. */
void print_written(struct page *page, const json_t *result);

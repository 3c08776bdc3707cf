/* A process id in place of a file: the snapshots that are taken for a request. A process may have
 * several heaps, which are its own, its workers' and those of a Node's worker threads. */
#pragma once

#include "heap/cache.h"
#include "snapshot/series.h"
#include "views/view.h"

#include <sys/types.h>

/* Rows for a command's table. */
// clang-format off
#define GZIP_OPTION                                                                \
    {"gzip", NULL, "compress the snapshot, as a name with .gz does",               \
     AS_FLAG(struct request, dump.gzip), .is_setting = true}
#define WORKERS_OPTION                                                             \
    {"no-workers", NULL, "with a process id, leave out its worker processes",      \
     AS_FLAG(struct request, dump.no_workers), .is_setting = true}
// clang-format on

struct taken_heap {
    pid_t pid;
    char part[32]; /* empty for the process's main heap */
    char path[PATH_MAX];

    /* For a command that compares. */
    char first_path[PATH_MAX];
    struct series series;
};

typedef ARRAY(struct taken_heap) taken_heaps;

struct taken_input {
    struct kept_dump dump; /* unless -o names the file */
    taken_heaps heaps;     /* that the command is to look at; the process's own is first */
    char *earlier[1];      /* for the request */
    struct error gap;      /* why --fail-over cannot pass it; an empty message if it can */
};

/* Whether the word is a process id, and no file has that name. */
bool names_process(const char *word);

/* Takes a snapshot of the process that the request's file names, or a series of them for a command
 * that needs several files. `input` starts zeroed. */
bool take_input(struct answer *answer, struct taken_input *input);
void taken_input_free(struct taken_input *input);

/* Says what the result's `snapshot` has, or that of the command `snapshot`. */
void print_taken(struct page *page, const struct answer *answer, const json_t *row);

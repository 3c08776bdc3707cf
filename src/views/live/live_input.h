/* Taking a snapshot of a running process for a request: `snapshot PID`, and `leaks PID`. */
#pragma once

#include "heap/cache.h"
#include "views/view.h"

/* Rows for a command's table. */
// clang-format off
#define DUMP_OPTIONS                                                               \
    {"method", "fork|runtime|core", "from a forked copy, by the runtime's own dumper, or from the stopped process", \
     AS_CHOICE(struct request, dump.method, 1), .is_setting = true},               \
    {"gzip", NULL, "have the JVM compress its dump, as a name with .gz does",      \
     AS_FLAG(struct request, dump.gzip), .is_setting = true},                      \
    {"no-gc", NULL, "have the JVM dump its garbage too, and not collect first",    \
     AS_FLAG(struct request, dump.no_gc), .is_setting = true},                     \
    {"force", NULL, "take the dump even if the disk seems too full",               \
     AS_FLAG(struct request, dump.force), .is_setting = true}
// clang-format on

/* Sets `file`, `companion`, `bytes`, `pause_ns` and the counts in `row`. */
bool take_snapshot(struct answer *answer, const char *pid, const char *output, json_t *row);

void print_taken(struct page *page, const json_t *row);

struct taken_input {
    struct kept_dump dump; /* unless -o names the file */
};

/* Whether the word is a process id, and no file has that name. */
bool names_process(const char *word);

/* Takes a snapshot of the process that the request's file names, and puts its path in that place.
 * `input` starts zeroed. */
bool take_input(struct answer *answer, struct request *request, struct taken_input *input);
void taken_input_free(struct taken_input *input);

/* Taking a snapshot of a running JVM for a request: `snapshot PID`, and `leaks PID`. */
#pragma once

#include "views/view.h"

/* Sets `file`, `companion`, `bytes`, `pause_ns` and the counts in `row`. */
bool take_snapshot(struct answer *answer, const char *pid, const char *output, json_t *row);

void print_taken(struct page *page, const json_t *row);

struct taken_input {
    char path[PATH_MAX];
    bool temporary;
};

/* If the request's file is a process id and no file has that name, takes a snapshot and puts its
 * path in its place. `input` starts zeroed. */
bool take_input(struct answer *answer, struct request *request, struct taken_input *input);
void taken_input_free(struct taken_input *input);

/* Taking one snapshot of a process and its workers, for a request. */
#pragma once

#include "views/live/live_input.h"

struct process;

struct capture {
    struct answer *answer;
    const char *output; /* the workers' files go beside it */
    bool is_named_by_user;
    bool with_workers;
    bool collects_first;
    bool is_in_series; /* where --no-gc spares that collection, and does not ask for the garbage */
    const atomic_bool *cancelled;

    /* These are set. */
    json_t *row;        /* the caller's, and empty */
    taken_heaps *heaps; /* the same; the process's main heap is first */
    bool lacks_worker;
};

bool take_heaps(struct capture *capture, pid_t pid);

/* The process's id, and the suffix of its snapshot. Fails unless it is one that has snapshots. */
bool recognise_process(struct answer *answer, const char *word, pid_t *pid, const char **suffix);

/* With its companion. */
void remove_snapshot(const char *path);

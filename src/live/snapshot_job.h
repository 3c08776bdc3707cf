/* What every runtime is asked for when a snapshot is taken, and what it answers. */
#pragma once

#include "base/progress.h"
#include "live/destination.h"
#include "live/process.h"

enum snapshot_method {
    METHOD_AUTOMATIC,
    METHOD_FORK,    /* from a frozen copy of the process */
    METHOD_RUNTIME, /* by the runtime's own dumper, in the process */
    METHOD_CORE,    /* from the memory of the stopped process */
};

/* A runtime refuses, as a usage error, what it cannot do or would ignore. */
struct snapshot_options {
    struct destination output; /* has passed `destination_check` */
    enum snapshot_method method;
    bool gzip;
    bool no_gc;
    bool force;                   /* whatever space is free */
    struct progress *progress;    /* in which the runtime begins its phases */
    const atomic_bool *cancelled; /* or NULL; see `snapshot_goes_on` */
};

/* For a loop that waits: fails once the asker has given up. */
static inline bool snapshot_goes_on(const struct snapshot_options *options, struct error *error)
{
    return !options->cancelled || !*options->cancelled ||
           fail_as(error, ERROR_CANCELLED, "the snapshot was cancelled");
}

struct companion_counts {
    uint64_t locals;
    uint64_t named_locals;
    uint64_t globals;
    uint64_t samples;
};

#define MAX_SNAPSHOT_PARTS 256

/* A further heap of the same process, such as a Node's worker. Its file is at `sibling_path`. */
struct snapshot_part {
    char name[32]; /* such as "worker-1"; the same heap has the same name in the next snapshot */
    uint64_t bytes;
    uint64_t pause;
};

/* Starts zeroed. */
struct snapshot_result {
    enum snapshot_method method; /* the one that was used */
    uint64_t bytes;
    uint64_t pause;       /* in nanoseconds */
    bool pause_is_exact;  /* otherwise the pause was no longer */
    struct error warning; /* an empty message if there is none */
    bool has_companion;   /* at the output's name and the runtime's `companion_suffix` */
    struct companion_counts counts;
    size_t part_count;
    struct snapshot_part parts[MAX_SNAPSHOT_PARTS];
};

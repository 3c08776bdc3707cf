/* Takes a snapshot of a running JVM. It loads the agent, has the JVM dump its heap into a private
 * folder, writes the agent's findings as a companion, and moves both to their names. */
#pragma once

#include "live/companion_writer.h"
#include "live/shared_folder.h"

struct jvm_snapshot_options {
    pid_t pid;
    struct destination output;
    bool gzip;
    bool no_gc;
    bool force; /* whatever space is free */
};

struct jvm_snapshot_result {
    uint64_t bytes;
    uint64_t dumping; /* in nanoseconds; the pause, if the totals have none, was no longer */
    bool has_companion;
    struct companion_totals totals;
};

/* It goes on without the agent if it must, and then says so in `totals.missing`. */
bool jvm_snapshot(const struct jvm_snapshot_options *options, struct jvm_snapshot_result *result,
                  struct error *error);

/* What a comparison needs of each of a process's snapshots, noted as they are taken. Only the first
 * and the last must then be kept. */
#pragma once

#include "analysis/growth/route_weights.h"
#include "snapshot/comparison.h"

struct series_entry {
    struct dump_facts facts; /* without warnings */
    uint64_t elapsed;        /* since the watch began, in nanoseconds */
    ARRAY(struct amount) classes;
};

/* Starts zeroed. */
struct series {
    ARRAY(struct series_entry) entries;
    struct class_history classes; /* for their names */
    struct route_weights holders;
};

/* `threshold` is the least growth that will be looked for. No index is cached. */
bool series_add(struct series *series, const char *path, uint64_t elapsed,
                const struct read_options *read, const struct app_globs *app, uint64_t threshold,
                struct work *work, struct error *error);
void series_free(struct series *series);

/* Whether some holder has not come to rest, and adds at least so many bytes a round. */
bool series_is_growing(const struct series *series, double least_rate);

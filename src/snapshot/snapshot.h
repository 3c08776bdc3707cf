/* A file's heap: its graph and its dominator tree, from the cache if they are there. This is the
 * one place that knows formats, analyses and languages alike. */
#pragma once

#include "analysis/paths/referrers.h"
#include "heap/mask.h"
#include "languages/language.h"
#include "snapshot/input_file.h"

/* Must not be moved while it is open. */
struct snapshot {
    struct input_file *file;
    struct heap heap;
    struct tree tree;
    struct interpreter interpreter;
    struct mask mask;            /* see `snapshot_hide_data` */
    struct referrers referrers;  /* empty until `snapshot_index_referrers` */
    struct bookmarks *bookmarks; /* optional, and not its own */

    uint32_t scans_for_referrers;
    uint64_t key;
    struct columns columns;
    struct late_columns tree_columns; /* which come last */
    pthread_t saver;
    bool is_saving;
    struct index_mapping mapping;
    struct index_mapping referrers_mapping;
};

/* `snapshot` starts zeroed, and must be closed even after a failure, before the file. */
bool snapshot_open(struct snapshot *snapshot, struct input_file *file,
                   const struct read_options *read, struct work *work, struct error *error);
void snapshot_close(struct snapshot *snapshot);

/* Waits until the index is in the cache, or the file's `cache_trouble` says why it is not.
 * `work` may be NULL. */
void snapshot_finish_saving(struct snapshot *snapshot, struct work *work);

/* A recording states its language. Only one that reads what bindings report can be meant. */
const struct language *language_of_file(const struct format *format, const char *stated);

/* Masks the heap, unless it is masked already, and has the interpreter hide text. `like` is as for
 * `mask_put_on`. */
bool snapshot_hide_data(struct snapshot *snapshot, const struct mask *like, struct error *error);
void snapshot_show_data(struct snapshot *snapshot);

/* Leaves in `referrers` the reverse index, or just what `referrers_build_for` gives. On a large
 * heap, a few questions about one node cost less that way. */
bool snapshot_find_referrers_of(struct snapshot *snapshot, uint32_t node, uint64_t in_order,
                                struct work *work, struct error *error);

/* Must follow that, whatever it returned, or another question would take them for the index. */
void snapshot_forget_referrers_of_one(struct snapshot **snapshot);

/* Loads or builds the reverse index, which is cached apart because few commands need it. */
bool snapshot_index_referrers(struct snapshot *snapshot, struct work *work, struct error *error);

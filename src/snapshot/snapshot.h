/* An open heap dump: its file, its graph and its dominator tree, from the cache if they are there.
 * This is the one place that knows formats, analyses and languages alike. */
#pragma once

#include "analysis/paths/referrers.h"
#include "formats/format.h"
#include "heap/cache.h"
#include "heap/mask.h"
#include "languages/language.h"

struct open_options {
    struct read_options read;
    bool use_cache;
};

/* Must not be moved while it is open. */
struct snapshot {
    struct source source;
    const struct format *format;
    unsigned
        holds; /* bits of `enum file_contents`; without HOLDS_HEAP, the heap and tree are empty */
    struct heap heap;
    struct tree tree;
    struct interpreter interpreter;
    struct mask mask;            /* see `snapshot_hide_data` */
    struct referrers referrers;  /* empty until `snapshot_index_referrers` */
    struct bookmarks *bookmarks; /* optional, and not its own */

    struct cache cache;
    bool caching;
    uint64_t key;
    struct columns columns;
    struct index_mapping mapping;
    struct index_mapping referrers_mapping;
    struct error cache_trouble; /* why the index was not saved; an empty message if it was */
};

/* Holds the whole process to so much resident memory. Only before any snapshot is opened. */
bool snapshots_limit_memory(uint64_t bytes, struct error *error);

/* `snapshot` starts zeroed, and must be closed even after a failure. */
bool snapshot_open(struct snapshot *snapshot, const char *path, const struct open_options *options,
                   struct work *work, struct error *error);
void snapshot_close(struct snapshot *snapshot);

/* The first step of that, for a caller that wants only `source` and `format`. */
bool snapshot_recognise(struct snapshot *snapshot, const char *path,
                        const struct open_options *options, struct work *work, struct error *error);

/* Fails unless the file holds at least one of those contents. */
bool snapshot_check_holds(const struct snapshot *snapshot, unsigned contents, struct error *error);

/* Masks the heap, unless it is masked already, and has the interpreter hide text. `like` is as for
 * `mask_put_on`. */
bool snapshot_hide_data(struct snapshot *snapshot, const struct mask *like, struct error *error);
void snapshot_show_data(struct snapshot *snapshot);

/* Loads or builds the reverse index, which is cached apart because few commands need it. */
bool snapshot_index_referrers(struct snapshot *snapshot, struct work *work, struct error *error);

/* Makes a snapshot that shares all of another but its interpreter, so that each thread can ask its
 * own questions. The other has its referrers, and outlives it. It must be given back even after a
 * failure. */
bool snapshot_borrow(struct snapshot *borrowed, const struct snapshot *lender, struct error *error);
void snapshot_give_back(struct snapshot *borrowed);

/* Fails if anything went wrong in reading from the file since it was opened. */
bool snapshot_check(const struct snapshot *snapshot, struct error *error);

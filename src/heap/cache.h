/* The cache folder: private, bounded in size, and safe to delete at any time.
 *
 * It holds indexes, unpacked copies of compressed dumps, and the dumps that `leaks PID` takes. All
 * count toward one limit, and what was used longest ago makes room. All hold some of the program's
 * data, an index in its names and in gzip's seek points, so they also expire: any command that uses
 * the cache removes those over a day old. */
#pragma once

#include "base/private_file.h"
#include "base/temporary_folder.h"
#include "heap/index_file.h"

#include <limits.h>

struct cache {
    char folder[PATH_MAX - 64]; /* empty if the environment names none */
    uint64_t limit;
};

/* From HOLDFAST_CACHE, XDG_CACHE_HOME or HOME, and HOLDFAST_CACHE_LIMIT. Touches no file. */
bool cache_locate(struct cache *cache, struct error *error);

/* False if there is no sound index for the key. */
bool cache_load(const struct cache *cache, uint64_t key, const struct columns *columns,
                struct work *work, struct index_mapping *mapping);

/* Makes room by removing what was used longest ago. */
bool cache_store(const struct cache *cache, uint64_t key, const struct columns *columns,
                 struct work *work, struct error *error);

/* An unpacked copy of an input is kept like an index. -1 if there is none. */
int cache_open_copy(const struct cache *cache, uint64_t key);
bool cache_store_copy(const struct cache *cache, uint64_t key, struct private_file *copy,
                      uint64_t size, struct error *error);

/* The place for a dump that is about to be taken: a private folder of its own, in which files such
 * as the dump's companion may lie beside it. Other commands leave it alone while it is open, and it
 * is removed if this process is killed. Zeroed, it can be closed. */
struct kept_dump {
    char path[PATH_MAX]; /* to write the dump to */
    bool keep;           /* set it once the dump is whole, to have it outlast `kept_dump_close` */
    struct cache cache;  /* no folder if the dump is not in the cache */
    struct temporary_folder folder;
};

/* `name` is the file's own, such as "4242.hprof". Without `use_cache`, or with no cache that can be
 * written, the place is in the scratch folder and is never kept. */
bool kept_dump_open(struct kept_dump *dump, const char *name, bool use_cache, struct error *error);

/* Whether it can be kept: it is in the cache, and what has been written is within the limit. */
bool kept_dump_fits(const struct kept_dump *dump);

/* Keeps it if `keep` is set and it fits, making room for it. Otherwise removes it. */
void kept_dump_close(struct kept_dump *dump);

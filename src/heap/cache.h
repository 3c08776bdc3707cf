/* The folder of cached indexes: private, bounded in size, and safe to delete at any time. */
#pragma once

#include "base/private_file.h"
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

/* Makes room by removing the indexes that were used longest ago. */
bool cache_store(const struct cache *cache, uint64_t key, const struct columns *columns,
                 struct work *work, struct error *error);

/* An unpacked copy of an input is kept like an index. -1 if there is none of that size. */
int cache_open_copy(const struct cache *cache, uint64_t key, uint64_t size);
bool cache_store_copy(const struct cache *cache, uint64_t key, struct private_file *copy,
                      uint64_t size, struct error *error);

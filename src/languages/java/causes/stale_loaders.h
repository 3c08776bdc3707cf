/* Telling which class loaders should be gone. */
#pragma once

#include "languages/java/causes/detectors.h"

enum staleness {
    LOADER_IN_USE,
    LOADER_STOPPED,  /* it says so itself */
    LOADER_REPLACED, /* another defines the same classes */
    LOADER_ORPHANED, /* only a stray instance in some collection leads to it */
};

struct loader {
    uint32_t node;
    uint32_t
        twin; /* the first loader that has a class of the same name, which may be itself; or NONE */
    enum staleness staleness;
    bool held; /* as a loader, rather than through what it loaded */
    bool serves_thread;
    u32_array positions; /* of itself and its classes */
};

typedef ARRAY(struct loader) loader_list;

/* Lists the program's own loaders that are strongly reachable, and judges each. */
bool judge_loaders(struct namer *namer, uint64_t threshold, loader_list *loaders);
void loaders_free(loader_list *loaders);

/* Whether the node is the loader, one of its classes, or an instance of one. */
bool belongs_to_loader(const struct heap *heap, uint32_t node, uint32_t loader);

/* The shortest path to the loader, and how many of its steps it takes to come to something that
 * belongs to the loader. */
bool find_pin(struct namer *namer, uint32_t loader, struct path *path, size_t *length);

/* Telling which class loaders should be gone. */
#pragma once

#include "languages/java/causes/detectors.h"
#include "languages/runtime_rules.h"

enum staleness {
    LOADER_IN_USE,
    LOADER_STOPPED,  /* it says so itself */
    LOADER_REPLACED, /* another defines the same classes */
    LOADER_ORPHANED, /* only a stray instance in some collection leads to it */
    LOADER_PILED,    /* one collection pins hundreds like it */
};

struct loader {
    uint32_t node;
    uint32_t twin; /* the first loader with a class of the same name, perhaps itself; or NONE */
    enum staleness staleness;
    bool held; /* as a loader, rather than through what it loaded */
    bool serves_thread;
    bool is_one_of_many; /* of its class */
    u32_array positions; /* of itself and its classes */

    /* Unless it is known to be in use. */
    uint32_t pin;       /* the first thing of its own on the way to it */
    uint32_t container; /* the collection or array that has the pin, or NONE */
    uint32_t keeper;    /* what refers to that, or else to the pin */
    bool is_in_pile;
};

typedef ARRAY(struct loader) loader_list;

/* Lists the program's own loaders that are strongly reachable, and judges each. */
bool judge_loaders(struct namer *namer, uint64_t threshold, loader_list *loaders);
void loaders_free(loader_list *loaders);

/* Whether the node is a loader that the program made, as far as its class tells. */
bool is_programs_loader(struct inspector *inspector, uint32_t node);

/* Judging a pointer into a domain's minor heap, which is filled downward. */
#pragma once

#include "ocaml/runtime.h"

struct nursery {
    uintptr_t start;
    uintptr_t pointer; /* to the header of the newest block */
    uintptr_t end;
};

static inline struct nursery nursery_of(const uintptr_t *state)
{
    const struct state_layout *layout = &runtime.layout;
    return (struct nursery){state[layout->young_start], state[layout->young_pointer],
                            state[layout->young_end]};
}

static inline bool is_young(const struct nursery *nursery, value root)
{
    return !(root & 1) && root > nursery->start && root < nursery->end;
}

/* All domains collect together. */
static inline bool is_in_any_nursery(const struct nursery *own, value root)
{
    return runtime.has_domains ? root > *runtime.nurseries_start && root < *runtime.nurseries_end
                               : is_young(own, root);
}

enum fault { NO_FAULT, IN_FREE_SPACE, AT_NO_BLOCK, FAULT_COUNT };

#define FAULT_TEXTS                                                                              \
    {                                                                                            \
        NULL, "it points into the free part of the minor heap, so its object has moved or died", \
            "it points into the minor heap, but not at a block"                                  \
    }

/* Of a young root. Sets `*base` if it points at a later function of a closure. */
enum fault judge(const struct nursery *nursery, value root, value *base);

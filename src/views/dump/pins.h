/* What keeps a class loader, and so all its classes. */
#pragma once

#include "analysis/suspects/naming.h"
#include "views/view.h"

/* The first reference on the way to a loader that leads to anything of that loader's. */
struct pin {
    struct text holder;
    struct text pattern; /* the same, without what tells like holders apart */
    struct path path;
    const char *target; /* "loader", "class" or "instance" */
    bool is_strong;
};

static inline void pin_free(struct pin *pin)
{
    text_free(&pin->holder);
    text_free(&pin->pattern);
}

/* On the way to `node`, which is reachable, and is the loader or one of its classes. With NONE for
 * the loader, the pin is the last reference on that way. */
bool find_pin(struct namer *namer, uint32_t node, uint32_t loader, struct pin *pin);

/* Sets what `describe_object` does, `holder`, `target` and `strong`. `row` may be NULL, after a
 * failure. */
bool describe_pin(struct answer *answer, json_t *row, const struct pin *pin);

/* Its holder, and what that refers to if it is not the loader. */
void print_pin(struct page *page, const json_t *pin);

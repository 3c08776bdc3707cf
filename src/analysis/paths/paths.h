/* Paths from the root, made fit to read: folded, and with the field behind each step. */
#pragma once

#include "analysis/paths/search.h"
#include "languages/language.h"

/* `trail` is the nodes from the root on. A repeating stretch of any length becomes one step. */
void path_from_trail(struct interpreter *interpreter, const u32_array *trail, struct path *path);

/* Whether a reference from a node of one role leads into a collection's insides, or out of them. */
struct crossing {
    bool inside;
    bool element;
};

struct crossing cross_reference(const struct interpreter *interpreter, uint32_t from,
                                bool from_inside, const struct field *via);

/* Appends the steps of `tail` from `first` on, as many as there is room for. */
void path_extend(struct path *path, const struct path *tail, size_t first);

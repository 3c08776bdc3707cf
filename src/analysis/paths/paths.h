/* Paths from the root, made fit to read: folded, and with the field behind each step. */
#pragma once

#include "analysis/paths/referrers.h"
#include "analysis/paths/search.h"
#include "languages/links.h"

/* `trail` is the nodes from the root on. A repeating stretch of any length becomes one step. */
void path_from_trail(struct interpreter *interpreter, const u32_array *trail, struct path *path);

/* Appends the steps of `tail` from `first` on, as many as there is room for. */
void path_extend(struct path *path, const struct path *tail, size_t first);

/* The paths to one object, read off the reverse index. */
typedef ARRAY(struct path) path_list;

/* Up to `most` of the strongest paths to a reachable node, each arriving from a different object,
 * shortest first. `*more` says whether there are others. */
bool find_paths_to(struct interpreter *interpreter, const struct tree *tree,
                   const struct referrers *referrers, uint32_t node, size_t most, path_list *paths,
                   bool *more, struct error *error);

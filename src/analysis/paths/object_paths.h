/* The paths to one object, read off the reverse index. */
#pragma once

#include "analysis/paths/paths.h"
#include "analysis/paths/referrers.h"

typedef ARRAY(struct path) path_list;

/* Up to `most` of the strongest paths to a reachable node, each arriving from a different object,
 * shortest first. `*more` says whether there are others. */
bool find_paths_to(struct interpreter *interpreter, const struct tree *tree,
                   const struct referrers *referrers, uint32_t node, size_t most, path_list *paths,
                   bool *more, struct error *error);

/* An answer that takes long to work out on a large heap is kept in the cache beside the index, and
 * expires with it. Asking just the same again then costs nothing. */
#pragma once

#include "views/view.h"

/* Does what the view's `build` does. */
bool build_or_recall(struct answer *answer);

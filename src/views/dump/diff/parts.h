/* The two lists in the answer to `diff`. */
#pragma once

#include "snapshot/comparison.h"
#include "views/view.h"

/* diff_holders.c. Holders that are all the runtime's own must have grown by `runtime_threshold`. */
bool describe_growths(struct answer *answer, struct comparison *comparison, uint64_t threshold,
                      uint64_t runtime_threshold);
void print_growths(struct page *page, const struct answer *answer);

/* diff_classes.c */
extern const struct table CLASS_CHANGES;
bool describe_class_changes(struct answer *answer, const struct class_history *history);

/* Whether each of three or more figures is more than the one before. They lie `stride` bytes apart.
 */
static inline bool grows_steadily(const uint64_t *figures, size_t stride, size_t count)
{
    size_t step = stride / sizeof *figures;
    for (size_t i = 1; i < count; i++)
        if (figures[i * step] <= figures[(i - 1) * step])
            return false;
    return count > 2;
}

/* The two lists in the answer to `diff`. */
#pragma once

#include "analysis/growth/trend.h"
#include "snapshot/series.h"
#include "views/view.h"

struct growth_thresholds {
    uint64_t least;    /* that is looked for */
    uint64_t unsteady; /* for what is not steady */
    uint64_t runtime;  /* for holders that are all the runtime's own */
};

static inline const char *file_of(const struct request *request, size_t dump)
{
    return dump < request->earlier_count ? request->earlier_files[dump] : request->file;
}

/* diff.c */
struct growth_thresholds growth_thresholds(const struct request *request, uint64_t heap_bytes,
                                           bool of_series);

/* holders.c */
bool describe_growths(struct answer *answer, struct comparison *comparison,
                      struct growth_thresholds thresholds);
void print_growths(struct page *page, const struct answer *answer);

/* classes.c */
extern const struct table CLASS_CHANGES;
bool describe_class_changes(struct answer *answer, const struct class_history *history);

/* Dumps that the user took may lie any way apart, so all that can be asked is whether each of three
 * or more figures is more than the one before. They lie `stride` bytes apart. */
static inline enum trend trend_in(const struct answer *answer, const uint64_t *figures,
                                  size_t stride, size_t count)
{
    if (answer->series)
        return trend_of(figures, stride, count);
    size_t step = stride / sizeof *figures;
    for (size_t i = 1; i < count; i++)
        if (figures[i * step] <= figures[(i - 1) * step])
            return TREND_UNEVEN;
    return count > 2 ? TREND_STEADY : TREND_UNEVEN;
}

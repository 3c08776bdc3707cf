#include "views/recording/survivors.h"

#include "base/quantity.h"

bool read_survival(struct answer *answer, const struct opened_recording *opened,
                   struct survival *survival)
{
    if (!survival_read(survival, &opened->recorded, answer->error))
        return false;
    if (!survival->present)
        return fail(answer->error,
                    "%s: the recording has no allocations; make one with holdfast record --allocs",
                    answer->snapshot->source.name);
    return (survival->collections || !survival->samples ||
            answer_warn(answer, "no collection ran during the recording, so nothing is known to "
                                "survive; record for longer")) &&
           (!survival->not_followed ||
            answer_warn(answer,
                        "there was no room to follow %s samples, so more is alive than this "
                        "says; record with a larger --interval",
                        readable_count(survival->not_followed).text));
}

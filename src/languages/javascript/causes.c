/* JavaScript's known ways to leak. */
#include "analysis/suspects/causes.h"

#include "languages/javascript/javascript.h"

/* One big object under a listener is that listener's own affair. */
static bool explain_event(struct namer *namer, struct suspect *suspect)
{
    const struct term *event = holder_find(&suspect->holder, &JS_EVENT);
    if (event && event->step >= holder_anchor(&suspect->holder)->step &&
        role_of_node(namer->interpreter, event->node) == ROLE_COLLECTION &&
        (suspect->count != 1 || event->node == suspect_step(suspect)->node))
        suspect->cause = &LISTENERS;
    return true;
}

const struct detector JS_DETECTORS[] = {{NULL, explain_event}, {0}};

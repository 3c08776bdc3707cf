/* The queue of an executor whose threads are behind. */
#include "languages/java/causes/detectors.h"

static const struct cause EXECUTOR_QUEUE = {
    "executor-queue",
    "Tasks reach this executor faster than its threads finish them, and its queue keeps each with "
    "all that it refers to.",
    "Bound the queue and reject or slow new work, find what stalls the workers, or remove "
    "cancelled tasks.",
};

static const struct step *queue_on(const struct heap *heap, const struct path *path)
{
    static const char *const QUEUES[][2] = {
        {"java.util.concurrent.ThreadPoolExecutor", "workQueue"},
        {"java.util.concurrent.ForkJoinPool", "queues"},
        {"java.util.concurrent.ForkJoinPool", "workQueues"},
    };
    const struct step *step = NULL;
    for (size_t i = 0; i < COUNT_OF(QUEUES) && !step; i++)
        step = step_through(heap, path, QUEUES[i][0], QUEUES[i][1]);
    return step;
}

bool explain_executor(struct namer *namer, struct suspect *suspect)
{
    const struct suspect *part = largest_part(suspect);
    const struct step *queue = queue_on(namer->heap, &part->path);
    if (!queue || queue < part->path.steps + holder_anchor(&part->holder)->step)
        return true;
    suspect->cause = &EXECUTOR_QUEUE;
    /* Its workers hold it too, but that is no news. */
    suspect->others.count = joint_owners(suspect);
    if (holder_anchor(&part->holder)->phrase->kind == ANCHOR_THREAD &&
        !holder_last_own(&part->holder))
        text_add(&suspect->evidence,
                 "Only its own threads still refer to it, so it was never shut down.");
    return true;
}

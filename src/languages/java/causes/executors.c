/* The shortest path to an executor's queue is nearly always through one of its own workers. The
 * user knows it by the field that holds the executor, which is found with the workers barred. */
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

/* And the cleaners, one of which shuts down an executor that is dropped. */
static bool bar_workers(const struct namer *namer, struct search *search)
{
    SCOPED_ARRAY u32_array workers = {0};
    if (!find_instances(namer, "java.util.concurrent.ThreadPoolExecutor$Worker", &workers) ||
        !find_instances(namer, "java.util.concurrent.ForkJoinWorkerThread", &workers) ||
        !find_instances(namer, "jdk.internal.ref.PhantomCleanable", &workers))
        return false;
    for (size_t i = 0; i < workers.count; i++)
        search_block(search, workers.at[i]);
    for (uint32_t i = 0; i < namer->heap->frames.count; i++)
        if (owner_of_frame(namer->interpreter, &namer->heap->frames.at[i]) == OWNER_RUNTIME)
            search_block(search, namer->heap->totals.object_count + i);
    return true;
}

bool explain_executor(struct namer *namer, struct suspect *suspect)
{
    const struct step *queue = queue_on(namer->heap, &suspect->path);
    if (!queue || queue < suspect->path.steps + holder_anchor(&suspect->holder)->step)
        return true;
    suspect->cause = &EXECUTOR_QUEUE;
    /* Its workers hold it too, but that is no news. */
    suspect->holders_known = true;
    SCOPED(search_free) struct search search = {0};
    if (!search_init_for_naming(&search, namer->interpreter, namer->tree, namer->error) ||
        !bar_workers(namer, &search))
        return false;
    if (!search_reach(&search, queue->from)) {
        text_add(&suspect->evidence,
                 "Only its own threads still refer to it, so it was never shut down.");
        return true;
    }
    struct path path;
    if (!search_trail(&search, queue->from, &namer->trail, namer->error))
        return false;
    path_from_trail(namer->interpreter, &namer->trail, &path);
    path_extend(&path, &suspect->path, (size_t)(queue - suspect->path.steps));
    suspect->path = path;
    read_holder(namer->interpreter, &path, &suspect->holder);
    return true;
}

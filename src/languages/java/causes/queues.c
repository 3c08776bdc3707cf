/* Why a queue is long. An executor's or a timer's may be full of tasks that were cancelled, or that
 * are not due yet, and only then are its workers to blame, if all are busy. Any other queue has a
 * cause only if its consumer is found stalled. */
#include "base/quantity.h"
#include "languages/java/causes/consumers.h"

#include <string.h>

#define THREAD_POOL "java.util.concurrent.ThreadPoolExecutor"
#define FORK_JOIN_POOL "java.util.concurrent.ForkJoinPool"
#define FUTURE_TASK "java.util.concurrent.FutureTask"
#define TIMER_TASK "java.util.TimerTask"
#define TIMER_THREAD "java.util.TimerThread"

/* Values of `state`. A FutureTask's later ones are for a cancellation that interrupts. */
#define FUTURE_TASK_CANCELLED 4
#define TIMER_TASK_CANCELLED 3

static const struct cause CANCELLED_IN_EXECUTOR = {
    "cancelled-tasks",
    "A cancelled task stays in its executor's queue until its turn comes.",
    "Call setRemoveOnCancelPolicy(true) on a scheduled executor, or purge() now and then.",
};

static const struct cause CANCELLED_IN_TIMER = {
    "cancelled-tasks",
    "A cancelled task stays in its Timer's queue until it is due, with all that it refers to.",
    "Call purge() on the Timer now and then, or use a ScheduledThreadPoolExecutor with "
    "setRemoveOnCancelPolicy(true).",
};

static const struct cause SCHEDULED = {
    "scheduled-tasks",
    "These tasks are scheduled for later, and each keeps all that it refers to until it has run "
    "for the last time.",
    "Cancel each task when it is no longer needed, and have cancelled tasks removed.",
};

static const struct cause EXECUTOR_QUEUE = {
    "executor-queue",
    "Tasks reach this executor faster than its threads finish them, and its queue keeps each with "
    "all that it refers to.",
    "Bound the queue and reject or slow new work, or find what stalls the workers.",
};

static const struct cause STALLED_CONSUMER = {
    "stalled-consumer",
    "This queue fills while the thread that takes from it is held up.",
    "Find what holds the consumer up and give that a timeout, and bound the queue.",
};

static bool is_task(struct inspector *inspector, uint32_t node)
{
    return is_instance_of(inspector, node, FUTURE_TASK) ||
           is_instance_of(inspector, node, TIMER_TASK);
}

static bool is_cancelled(struct inspector *inspector, uint32_t task)
{
    struct field state;
    if (inspect_declared_field(inspector, task, TIMER_TASK, "state", &state))
        return state.value == TIMER_TASK_CANCELLED;
    return inspect_declared_field(inspector, task, FUTURE_TASK, "state", &state) &&
           state.value >= FUTURE_TASK_CANCELLED;
}

/* An executor's or a timer's threads. */
struct workers {
    bool is_pool; /* the queue is one of theirs at all */
    bool is_timer;
    bool has_delays; /* its tasks may not be due */
    size_t count;
    size_t busy;
    u32_array threads; /* those of the busy ones that the dump has */
};

static void workers_free(struct workers *workers)
{
    array_free(&workers->threads);
}

static bool add_worker(struct workers *workers, uint32_t thread, bool is_busy, struct error *error)
{
    workers->count++;
    workers->busy += is_busy;
    return !is_busy || thread == NONE || array_push(&workers->threads, error, thread);
}

/* A worker holds its own lock while it runs a task. */
static bool list_pool_workers(const struct namer *namer, uint32_t pool, struct workers *workers)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    SCOPED(entries_free) struct entries entries = {.most = UINT64_MAX};
    struct field set;
    if (inspect_declared_field(inspector, pool, THREAD_POOL, "workers", &set) && set.target != NONE)
        java_list_entries(inspector, set.target, &entries);
    for (size_t i = 0; i < entries.list.count; i++) {
        uint32_t worker = entries.list.at[i].value;
        uint32_t owner = worker < UNRECORDED
                             ? inspect_reference(inspector, worker, "exclusiveOwnerThread")
                             : NONE;
        if (!add_worker(workers, owner == NONE ? NONE : heap_thread_of_object(namer->heap, owner),
                        owner != NONE, namer->error))
            return false;
    }
    return true;
}

static bool is_running_a_task(const struct heap *heap, uint32_t thread)
{
    uint32_t loop = depth_of_call(heap, thread, TIMER_THREAD, "mainLoop");
    if (loop == NONE)
        return depth_of_call(heap, thread, "java.util.concurrent.ForkJoinTask", "doExec") != NONE;
    const struct site *callee =
        loop ? heap_frame_site(heap, &(struct frame){thread, loop - 1}) : NULL;
    return callee && strcmp(heap_name(heap, callee->class_name), "java.lang.Object") != 0;
}

/* The threads of a class that have that object in a field. */
static bool list_threads_of(const struct namer *namer, const char *class_name, const char *field,
                            uint32_t object, struct workers *workers)
{
    const struct heap *heap = namer->heap;
    struct inspector *inspector = &namer->interpreter->inspector;
    for (uint32_t thread = 0; thread < heap->threads.count; thread++) {
        uint32_t node = heap->threads.at[thread].node;
        struct field found;
        if (is_instance_of(inspector, node, class_name) && heap->threads.at[thread].depth &&
            inspect_declared_field(inspector, node, class_name, field, &found) &&
            found.target == object &&
            !add_worker(workers, thread, is_running_a_task(heap, thread), namer->error))
            return false;
    }
    return true;
}

static bool find_workers(const struct namer *namer, const struct path *path,
                         const struct step *queue, struct workers *workers)
{
    const struct heap *heap = namer->heap;
    const struct step *pool = step_through(heap, path, THREAD_POOL, "workQueue");
    workers->is_timer = java_is_a(heap, queue->node, "java.util.TaskQueue");
    workers->has_delays =
        workers->is_timer || ends_with(heap_class_name(heap, queue->node), "$DelayedWorkQueue");
    workers->is_pool = true;
    if (workers->is_timer)
        return list_threads_of(namer, TIMER_THREAD, "queue", queue->node, workers);
    if (pool && pool->node == queue->node)
        return list_pool_workers(namer, pool->from, workers);
    for (pool = queue; pool > path->steps && queue - pool < 2; pool--)
        if (is_instance_of(&namer->interpreter->inspector, pool->from, FORK_JOIN_POOL))
            return list_threads_of(namer, "java.util.concurrent.ForkJoinWorkerThread", "pool",
                                   pool->from, workers);
    workers->is_pool = false;
    return true;
}

/* A dump does not have the clock that tasks are scheduled by. An idle worker shows that none is
 * due, and stalled ones that none would run if it were. */
static void explain_by_workers(struct namer *namer, const struct workers *workers,
                               struct suspect *suspect)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    struct text *evidence = &suspect->evidence;
    if (workers->busy < workers->count) {
        if (!workers->has_delays)
            return;
        suspect->cause = &SCHEDULED;
        text_printf(evidence, "None is due, since %s idle.",
                    workers->count == 1 ? "its thread is" : "some of its threads are");
        return;
    }
    size_t stalled = 0;
    for (size_t i = 0; i < workers->threads.count; i++)
        stalled += is_stalled(inspector, workers->threads.at[i]);
    if (!workers->count || (workers->has_delays && stalled < workers->count))
        return;
    suspect->cause = &EXECUTOR_QUEUE;
    if (workers->count == 1)
        text_add(evidence, "Its one worker is busy");
    else
        text_printf(evidence, "All %s workers are busy", readable_count(workers->count).text);
    if (workers->threads.count) {
        text_add(evidence, ": ");
        add_whereabouts(namer->interpreter, &workers->threads, evidence);
    }
    text_add(evidence, ".");
}

static bool explain_tasks(struct namer *namer, const struct step *queue,
                          const struct workers *workers, struct suspect *suspect)
{
    struct sample tasks;
    if (!sample_instances(namer, &suspect->charged, is_task, &tasks))
        return false;
    size_t cancelled = 0;
    for (size_t i = 0; i < tasks.taken; i++)
        cancelled +=
            is_cancelled(&namer->interpreter->inspector, namer->tree->node.at[tasks.positions[i]]);
    if (cancelled * 2 > tasks.taken &&
        tasks.count * 2 > java_describe_collection(namer->interpreter, queue->node, false).size) {
        suspect->cause = workers->is_timer ? &CANCELLED_IN_TIMER : &CANCELLED_IN_EXECUTOR;
        add_share_of_sample(&tasks, cancelled, "tasks", &suspect->evidence);
        text_add(&suspect->evidence, " are cancelled.");
    } else {
        explain_by_workers(namer, workers, suspect);
    }
    /* Its workers hold it too, but that is no news. */
    suspect->others.count = joint_owners(suspect);
    const struct holder *holder = &largest_part(suspect)->holder;
    if (suspect->cause && holder_anchor(holder)->phrase->kind == ANCHOR_THREAD &&
        !holder_last_own(holder))
        text_add(&suspect->evidence,
                 " Only its own threads still refer to it, so it was never shut down.");
    return true;
}

bool explain_queue(struct namer *namer, struct suspect *suspect)
{
    const struct step *queue = step_to_pile(namer, suspect, is_queue);
    SCOPED(workers_free) struct workers workers = {0};
    if (!queue)
        return true;
    if (!find_workers(namer, &largest_part(suspect)->path, queue, &workers))
        return false;
    if (workers.is_pool)
        return explain_tasks(namer, queue, &workers, suspect);
    if (!find_stalled_consumers(namer, queue, &workers.threads))
        return false;
    if (!workers.threads.count)
        return true;
    suspect->cause = &STALLED_CONSUMER;
    if (workers.threads.count == 1)
        text_add(&suspect->evidence, "Its consumer ");
    else
        text_printf(&suspect->evidence, "It has %s such consumers, and ",
                    readable_count(workers.threads.count).text);
    add_whereabouts(namer->interpreter, &workers.threads, &suspect->evidence);
    text_add(&suspect->evidence, ".");
    return true;
}

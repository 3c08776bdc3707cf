/* Work that waits: asyncio's tasks that are suspended at one line, and queues of calls.
 *
 * A task is held by what it awaits, and that by the event loop, so the path to it says nothing. It
 * is named by the application's innermost frame in its chain of awaits. */
#include "analysis/suspects/causes.h"
#include "base/quantity.h"
#include "languages/python/python.h"

#include <string.h>

/* Fewer are better told by their locals. */
#define FEWEST_TASKS 32
#define FEWEST_CALLS 32
#define LONGEST_CHAIN 64
#define MOST_WRAPPERS 4

static const struct cause SUSPENDED_TASKS = {
    "suspended-tasks",
    "A task lives until it returns or is cancelled, and keeps the locals of its coroutines.",
    "Cancel each task when its owner is closed, give the wait a timeout, or limit how many begin.",
};

static const struct cause CALL_QUEUE = {
    "call-queue",
    "Calls are queued here faster than they are run, and each keeps its arguments.",
    "Bound the queue or slow what fills it, find what stalls it, or cancel the calls that are no "
    "longer wanted.",
};

static const struct cause TIMERS = {
    "timers",
    "A timer keeps its callback and its arguments until it fires or is cancelled.",
    "Cancel each timer when its owner is closed, and stop those that set themselves again.",
};

static const struct phrase SUSPENDED_IN = {ANCHOR_ROOT, "tasks suspended in $subject", NULL};

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

/* The first coroutine that a task or a frame has, other than in a variable; NONE if none. */
static uint32_t awaited_by(const struct heap *heap, uint32_t node)
{
    if (heap_frame(heap, node)) {
        for (const struct root *root = heap->roots.at + heap_first_root(heap, node);
             root < array_end(&heap->roots) && root->holder == node; root++)
            if (!root->name && python_is_a(heap, root->node, "coroutine"))
                return root->node;
        return NONE;
    }
    struct edge_range edges = graph_edges(&heap->graph, node);
    while (edges.begin < edges.end && !python_is_a(heap, *edges.begin, "coroutine"))
        edges.begin++;
    return edges.begin < edges.end ? *edges.begin : NONE;
}

/* NONE if the coroutine has finished or is running, or its frame holds nothing. */
static uint32_t frame_of(const struct heap *heap, uint32_t coroutine)
{
    uint32_t thread = coroutine == NONE ? NONE : heap_thread_of_object(heap, coroutine);
    size_t first = thread == NONE ? heap->frames.count : heap_first_frame(heap, thread);
    return first < heap->frames.count && heap->frames.at[first].thread == thread
               ? heap->totals.object_count + (uint32_t)first
               : NONE;
}

/* The application's innermost frame, or else the outermost of a library's or the runtime's. */
static uint32_t place_of(const struct interpreter *interpreter, uint32_t task)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t best = NONE;
    enum owner best_owner = OWNER_RUNTIME;
    uint32_t frame = task;
    for (int i = 0; i < LONGEST_CHAIN && (frame = frame_of(heap, awaited_by(heap, frame))) != NONE;
         i++) {
        enum owner owner = owner_of_frame(interpreter, heap_frame(heap, frame));
        if (best == NONE || owner > best_owner || owner == OWNER_APPLICATION) {
            best = frame;
            best_owner = owner;
        }
    }
    return best;
}

struct waiting_task {
    uint32_t site;
    uint32_t position;
    uint32_t wrapper; /* the position of the timer or future that alone holds it, or its own */
    uint32_t frame;
};

typedef ARRAY(struct waiting_task) task_list;

static int by_site(const void *left, const void *right)
{
    const struct waiting_task *a = left;
    const struct waiting_task *b = right;
    return COMPARE(pair_key(a->site, a->position), pair_key(b->site, b->position));
}

static bool list_tasks(const struct namer *namer, task_list *tasks)
{
    static const char *const TASKS[] = {"_asyncio.Task", "asyncio.tasks.Task", NULL};
    static const char *const WRAPPERS[] = {"_asyncio.Future", "asyncio.futures.Future",
                                           "asyncio.events.TimerHandle", NULL};
    enum { OTHER, TASK, WRAPPER };
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    SCOPED_ARRAY u8_array kinds = {0};
    if (!array_resize(&kinds, heap->types.count, namer->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        kinds.at[type] = is_one_of(heap_type_name(heap, type), TASKS)      ? TASK
                         : is_one_of(heap_type_name(heap, type), WRAPPERS) ? WRAPPER
                                                                           : OTHER;
    for (uint32_t at = 1, wrapper = 0, wrapper_end = 0; at < tree->node.count; at++) {
        uint8_t kind = kinds.at[tree_type_at(tree, heap, at)];
        if (kind == WRAPPER && at >= wrapper_end)
            wrapper_end = tree_end(tree, wrapper = at);
        uint32_t frame = kind == TASK && strength_of(&tree->strength, tree->node.at[at]) == STRONG
                             ? place_of(namer->interpreter, tree->node.at[at])
                             : NONE;
        const struct site *site =
            frame == NONE ? NULL : heap_frame_site(heap, heap_frame(heap, frame));
        if (!site)
            continue;
        if (!array_push(tasks, namer->error,
                        (struct waiting_task){(uint32_t)(site - heap->sites.at), at,
                                              at < wrapper_end ? wrapper : at, frame}))
            return false;
        wrapper_end = 0;
    }
    array_sort(tasks, by_site);
    return true;
}

/* The heaviest variable that is the task's alone; NULL if there is none. */
static const struct root *heaviest_local(const struct namer *namer, const struct waiting_task *task)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    const struct root *best = NULL;
    uint64_t most = tree_retained(tree, task->position) / 4;
    for (uint32_t at = task->position; at < tree_end(tree, task->position); at++) {
        if (tree_retained(tree, at) <= most)
            continue;
        const struct root *root =
            heap->roots.at + heap_first_root_to(heap, task->frame, tree->node.at[at]);
        if (root < array_end(&heap->roots) && root->holder == task->frame &&
            root->node == tree->node.at[at] && root->name) {
            best = root;
            most = tree_retained(tree, at);
        }
    }
    return best;
}

/* Whether the program keeps the tasks itself, and not merely the loop that they are in. */
static bool is_kept_by_program(const struct heap *heap, const struct suspect *suspect)
{
    const struct term *own = holder_last_own(&suspect->holder);
    for (size_t i = own ? own->step : 0; own && i + 1 < suspect->path.length; i++)
        if (heap_is_object(heap, suspect->path.steps[i].node) &&
            strstr(heap_class_name(heap, suspect->path.steps[i].node), "asyncio."))
            return false;
    return own && !suspect->scattered;
}

static bool add_crowd(struct namer *namer, struct suspects *suspects,
                      const struct waiting_task *first, size_t count)
{
    SCOPED_ARRAY u32_array positions = {0};
    SCOPED_ARRAY u32_array charged = {0};
    SCOPED(suspect_free) struct suspect suspect = {0};
    for (const struct waiting_task *task = first; task < first + count; task++)
        if (!array_push(&positions, namer->error, task->position) ||
            !array_push(&charged, namer->error, task->wrapper))
            return false;
    keep_outermost(namer->tree, &charged);
    if (weight_of_all(&suspects->weights, &charged) < suspects->threshold)
        return true;
    if (!suspects_disclaim(namer, suspects, &charged) ||
        !name_certain_suspect(namer, suspects, &positions, &SUSPENDED_TASKS, &suspect))
        return false;
    array_move(&suspect.charged, &charged);
    struct other_holder keeper = {suspect.path, suspect.holder, false};
    if (is_kept_by_program(namer->heap, &suspect) &&
        !array_push(&suspect.others, namer->error, keeper))
        return false;
    const struct waiting_task *example = first + count / 2;
    suspect.scattered = suspect.unrelated = false;
    suspect.holder.count = 0;
    holder_add(&suspect.holder, &SUSPENDED_IN, example->frame)->owner =
        owner_of_frame(namer->interpreter, heap_frame(namer->heap, example->frame));
    text_printf(&suspect.evidence, "%s ", readable_count(count).text);
    add_holder(namer->interpreter, &suspect.holder, HOLDER_EXACT, &suspect.evidence);
    const struct root *local = heaviest_local(namer, example);
    if (local)
        text_printf(&suspect.evidence, " each keep local `%s`, a %s.",
                    heap_name(namer->heap, local->name), heap_class_name(namer->heap, local->node));
    else
        text_add(&suspect.evidence, " have not finished.");
    return suspects_add(namer, suspects, &suspect);
}

bool python_find_tasks(struct namer *namer, struct suspects *suspects)
{
    SCOPED_ARRAY task_list tasks = {0};
    if (namer->heap->threads.count >= FEWEST_TASKS && !list_tasks(namer, &tasks))
        return false;
    for (size_t first = 0, end = 0; first < tasks.count; first = end) {
        while (end < tasks.count && tasks.at[end].site == tasks.at[first].site)
            end++;
        if (end - first >= FEWEST_TASKS &&
            !add_crowd(namer, suspects, tasks.at + first, end - first))
            return false;
    }
    return true;
}

/* ---- Queues of calls ---- */

static bool is_function(const struct heap *heap, uint32_t node)
{
    return python_is_a(heap, node, "function") ||
           python_is_a(heap, node, "builtin_function_or_method");
}

/* The standard library's ways to keep a call, and where each has what is to be called. Where that
 * has no name, it is the first item that is callable. */
static const struct wrapper {
    const char *class_name;
    const char *field;
} CALLS[] = {
    {"concurrent.futures.thread._WorkItem", "fn"},
    {"concurrent.futures.thread._WorkItem", "task"},
    {"concurrent.futures.process._WorkItem", "fn"},
    {"asyncio.events.Handle", "_callback"},
    {"asyncio.events.TimerHandle", "_callback"},
    {"functools.partial", "func"},
    {"method", "__func__"},
    {"sched.Event", NULL},
    {"tuple", NULL},
};

static uint32_t first_callable(const struct heap *heap, uint32_t node)
{
    struct edge_range edges = graph_edges(&heap->graph, node);
    for (; edges.begin < edges.end; edges.begin++)
        if (is_function(heap, *edges.begin) || python_is_a(heap, *edges.begin, "method") ||
            python_is_a(heap, *edges.begin, "functools.partial"))
            return *edges.begin;
    return NONE;
}

/* The function that a kept call will run; NONE if the node is none. */
static uint32_t function_of_call(struct inspector *inspector, uint32_t node)
{
    for (int depth = 0; depth < MOST_WRAPPERS && node != NONE; depth++) {
        uint32_t inner = NONE;
        for (const struct wrapper *row = CALLS; inner == NONE && row < CALLS + COUNT_OF(CALLS);
             row++)
            if (python_is_a(inspector->heap, node, row->class_name))
                inner = row->field ? inspect_reference(inspector, node, row->field)
                                   : first_callable(inspector->heap, node);
        if (is_function(inspector->heap, inner))
            return inner;
        node = inner;
    }
    return NONE;
}

/* Closures of one function are alike. */
static bool is_same_function(const struct heap *heap, uint32_t a, uint32_t b)
{
    struct node_details first = inspect_details(heap, a);
    struct node_details second = inspect_details(heap, b);
    return first.name == second.name && first.file == second.file && first.line == second.line;
}

/* A list of bound methods or of tuples may as well be one of listeners. */
static bool is_queue(const struct heap *heap, const struct step *step, uint32_t element)
{
    return python_is_a(heap, step->node, "collections.deque") ||
           python_is_a(heap, step->node, "_queue.SimpleQueue") ||
           (heap_is_object(heap, step->from) &&
            strstr(heap_class_name(heap, step->from), "Queue")) ||
           !(python_is_a(heap, element, "tuple") || python_is_a(heap, element, "method") ||
             python_is_a(heap, element, "functools.partial"));
}

bool python_explain_calls(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct suspect *part = largest_part(suspect);
    const struct step *queue = suspect_step(part);
    queue -= queue->link == LINK_ELEMENT && part->count != 1;
    struct edge_range edges = graph_edges(&heap->graph, queue->node);
    size_t count = (size_t)(edges.end - edges.begin);
    if (role_of_node(namer->interpreter, queue->node) != ROLE_COLLECTION || count < FEWEST_CALLS)
        return true;
    uint32_t functions[COLLECTION_SAMPLE];
    size_t calls = 0;
    for (size_t i = 0; i < COLLECTION_SAMPLE; i++) {
        /* A dict's values and keys alternate. */
        uint32_t element = edges.begin[(i * count / COLLECTION_SAMPLE) & ~(size_t)1];
        functions[calls] = function_of_call(&namer->interpreter->inspector, element);
        calls += functions[calls] != NONE && is_queue(heap, queue, element);
    }
    if (calls <= COLLECTION_SAMPLE / 2)
        return true;
    uint32_t commonest = NONE;
    size_t most = 0;
    for (size_t i = 0; i < calls; i++) {
        size_t same = 0;
        for (size_t j = i; j < calls; j++)
            same += is_same_function(heap, functions[i], functions[j]);
        commonest = same > most ? functions[i] : commonest;
        most = MAX(most, same);
    }
    bool are_timers = python_is_a(heap, *edges.begin, "asyncio.events.TimerHandle") ||
                      python_is_a(heap, *edges.begin, "sched.Event");
    suspect->cause = are_timers ? &TIMERS : &CALL_QUEUE;
    /* Its workers hold it too, but that is no news. */
    suspect->others.count = joint_owners(suspect);
    text_printf(&suspect->evidence, "%s are calls of ",
                most > COLLECTION_SAMPLE / 2 ? "Most" : "Some");
    python_add_label(namer->interpreter, commonest, &suspect->evidence);
    text_add(&suspect->evidence, ".");
    return true;
}

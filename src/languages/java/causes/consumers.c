/* A queue does not say who takes from it, and its producers refer to it just as its consumers do.
 * So a thread that works with the queue counts as a consumer only if it has in hand an element that
 * is no longer in the queue, or if the queue's owner keeps that thread and it waits with no timeout
 * for something other than a queue. */
#include "languages/java/causes/consumers.h"

#include "analysis/findings/crowds.h"

#include <string.h>

/* From a thread to its task's outer instance takes three, and the queue is one more. */
#define LONGEST_REACH 4
#define MOST_FIELDS 64

/* What a producer still has in hand is among the last that were added. */
#define NEWEST_ENTRIES 4096

#define THREADS_COMPARED 64
#define CALLERS_SHOWN 3

bool is_queue(struct inspector *inspector, uint32_t node)
{
    static const char *const QUEUES[] = {
        "java.util.AbstractQueue", "java.util.ArrayDeque",
        "java.util.LinkedList",    "java.util.concurrent.ConcurrentLinkedDeque",
        "java.util.TaskQueue",     "java.util.concurrent.ForkJoinPool$WorkQueue"};
    for (size_t i = 0; i < COUNT_OF(QUEUES); i++)
        if (is_instance_of(inspector, node, QUEUES[i]))
            return true;
    return false;
}

static const char *state_of(struct inspector *inspector, uint32_t thread)
{
    SCOPED_TEXT struct text name = {0};
    const char *state = java_read_thread(inspector, thread, &name).state;
    return state ? state : "";
}

static bool is_waiting(const char *state)
{
    return ends_with(state, "waiting") || strcmp(state, "blocked") == 0;
}

bool is_stalled(struct inspector *inspector, uint32_t thread)
{
    const struct site *top = heap_frame_site(inspector->heap, &(struct frame){thread, 0});
    return top && (top->line == LINE_NATIVE || is_waiting(state_of(inspector, thread)));
}

uint32_t depth_of_call(const struct heap *heap, uint32_t thread, const char *class_name,
                       const char *method)
{
    for (uint32_t depth = 0; depth < heap->threads.at[thread].depth; depth++) {
        const struct site *site = heap_frame_site(heap, &(struct frame){thread, depth});
        if (site && strcmp(heap_name(heap, site->method), method) == 0 &&
            strcmp(heap_name(heap, site->class_name), class_name) == 0)
            return depth;
    }
    return NONE;
}

/* Through the fields of plain objects only. */
/* NOLINTNEXTLINE(misc-no-recursion): at most LONGEST_REACH deep */
static bool leads_to(const struct interpreter *interpreter, uint32_t from, uint32_t to,
                     unsigned steps)
{
    struct edge_range edges = graph_edges(&interpreter->inspector.heap->graph, from);
    for (const uint32_t *edge = edges.begin; edge < edges.end && edge < edges.begin + MOST_FIELDS;
         edge++)
        if (*edge == to || (steps > 1 && role_of_node(interpreter, *edge) == ROLE_PLAIN &&
                            leads_to(interpreter, *edge, to, steps - 1)))
            return true;
    return false;
}

static bool is_captured(const struct interpreter *interpreter, struct edge_range locals,
                        uint32_t node)
{
    for (const uint32_t *local = locals.begin; local < locals.end; local++)
        if (role_of_node(interpreter, *local) == ROLE_PLAIN &&
            leads_to(interpreter, *local, node, LONGEST_REACH - 1))
            return true;
    return false;
}

/* Beside another queue of the same things, an element does not tell which it came from. */
static bool has_like_sibling(struct interpreter *interpreter, const struct step *queue,
                             uint32_t element_type)
{
    const struct heap *heap = interpreter->inspector.heap;
    struct edge_range edges = graph_edges(&heap->graph, queue->from);
    for (const uint32_t *edge = edges.begin; edge < edges.end && is_named_link(queue->link);
         edge++) {
        if (*edge == queue->node || !is_queue(&interpreter->inspector, *edge))
            continue;
        uint32_t element = java_describe_collection(interpreter, *edge, true).element.node;
        if (element != NONE && heap_type_of(heap, element) == element_type)
            return true;
    }
    return false;
}

/* What one thread's stack shows. */
struct involvement {
    bool knows_queue;
    bool is_in_a_queue; /* in a call such as put() or take() */
    uint32_t element;   /* the innermost local of the elements' class, or NONE */
};

static struct involvement read_stack(const struct namer *namer, uint32_t thread,
                                     const struct step *queue, uint32_t element_type)
{
    const struct heap *heap = namer->heap;
    uint32_t object = heap->threads.at[thread].node;
    struct involvement found = {
        object != NONE && leads_to(namer->interpreter, object, queue->node, LONGEST_REACH),
        .element = NONE};
    for (uint32_t depth = 0; depth < heap->threads.at[thread].depth; depth++) {
        const struct site *site = heap_frame_site(heap, &(struct frame){thread, depth});
        const char *class_name = site ? heap_name(heap, site->class_name) : "";
        found.is_in_a_queue |= ends_with(class_name, "Queue") || ends_with(class_name, "Deque");
        found.knows_queue |= queue->link == LINK_STATIC &&
                             starts_with(class_name, heap_type_name(heap, queue->via.declared_in));
    }
    for (size_t i = heap_first_frame(heap, thread);
         i < heap->frames.count && heap->frames.at[i].thread == thread; i++) {
        uint32_t frame = heap->totals.object_count + (uint32_t)i;
        struct edge_range locals = graph_edges(&heap->graph, frame);
        found.knows_queue = found.knows_queue ||
                            leads_to(namer->interpreter, frame, queue->node, LONGEST_REACH - 1);
        for (const uint32_t *local = locals.begin; local < locals.end; local++)
            if (found.element == NONE && heap_type_of(heap, *local) == element_type)
                found.element = *local;
        /* What a task was made with, as an executor's frame shows, was not taken from a queue. */
        if (found.element != NONE &&
            owner_of_frame(namer->interpreter, &heap->frames.at[i]) == OWNER_RUNTIME &&
            is_captured(namer->interpreter, locals, found.element))
            found.element = NONE;
    }
    return found;
}

static bool is_among(const struct entries *entries, uint32_t node)
{
    for (size_t i = 0; i < entries->list.count; i++)
        if (entries->list.at[i].value == node)
            return true;
    return false;
}

bool find_stalled_consumers(struct namer *namer, const struct step *queue, u32_array *threads)
{
    const struct heap *heap = namer->heap;
    struct inspector *inspector = &namer->interpreter->inspector;
    struct collection contents = java_describe_collection(namer->interpreter, queue->node, true);
    uint32_t element = contents.element.node;
    /* Any thread may have a string or an array in hand. */
    bool is_telling = element != NONE && role_of_node(namer->interpreter, element) != ROLE_DATA &&
                      !has_like_sibling(namer->interpreter, queue, heap_type_of(heap, element));
    SCOPED(entries_free)
    struct entries newest = {.from = contents.size - MIN(contents.size, NEWEST_ENTRIES),
                             .most = contents.size_known ? NEWEST_ENTRIES : UINT64_MAX};
    for (uint32_t thread = 0; thread < heap->threads.count; thread++) {
        struct involvement found =
            read_stack(namer, thread, queue, is_telling ? heap_type_of(heap, element) : NONE);
        if (!found.knows_queue || found.is_in_a_queue || !is_stalled(inspector, thread))
            continue;
        if (found.element != NONE && !newest.list.count)
            java_list_entries(inspector, queue->node, &newest);
        const char *state = state_of(inspector, thread);
        if ((found.element != NONE ? !is_among(&newest, found.element)
                                   : is_waiting(state) && !starts_with(state, "timed") &&
                                         leads_to(namer->interpreter, queue->from,
                                                  heap->threads.at[thread].node, 1)) &&
            !array_push(threads, namer->error, thread))
            return false;
    }
    return true;
}

static const struct site *place_of(const struct interpreter *interpreter, uint32_t thread)
{
    struct frame frame = telling_frame(interpreter, thread, 0);
    return heap_frame_site(interpreter->inspector.heap, &frame);
}

/* The call by which the stack last went into the runtime, and its callers. The application's
 * innermost frame is never left out. */
static void add_stack(struct interpreter *interpreter, uint32_t thread, struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    uint32_t telling = telling_frame(interpreter, thread, 0).depth;
    uint32_t first = 0;
    while (first < telling &&
           owner_of_frame(interpreter, &(struct frame){thread, first + 1}) == OWNER_RUNTIME)
        first++;
    for (uint32_t depth = first, shown = 0; depth < heap->threads.at[thread].depth; depth++) {
        struct frame frame = {thread, depth};
        const struct site *site = heap_frame_site(heap, &frame);
        if (!site || (depth != first && depth != telling && (shown > CALLERS_SHOWN || !site->file)))
            continue;
        text_add(text, shown == 0 ? " in " : shown == 1 ? ", called from " : ", from ");
        java_add_site(heap, &frame, text);
        shown++;
    }
}

void add_whereabouts(struct interpreter *interpreter, const u32_array *threads, struct text *text)
{
    uint32_t example = threads->at[0];
    size_t most = 0;
    for (size_t i = 0; i < MIN(threads->count, THREADS_COMPARED); i++) {
        const struct site *place = place_of(interpreter, threads->at[i]);
        size_t alike = 0;
        for (size_t j = i; j < MIN(threads->count, THREADS_COMPARED); j++)
            alike += place_of(interpreter, threads->at[j]) == place;
        example = alike > most ? threads->at[i] : example;
        most = MAX(most, alike);
    }
    const char *state = state_of(&interpreter->inspector, example);
    add_thread_name(interpreter, example, HOLDER_EXACT, text);
    text_add(text, !is_waiting(state)            ? " is"
                   : ends_with(state, "waiting") ? " is waiting"
                                                 : " is blocked");
    add_stack(interpreter, example, text);
}

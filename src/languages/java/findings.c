/* What a JVM's dump shows of an OutOfMemoryError, and of what its threads wait for.
 *
 * HotSpot writes the dump before it makes the error, so the error's message is not there. The kind
 * follows from the frame that failed and from how full the heap is. An error that the program has
 * caught and kept does have its message. */
#include "languages/finding_rules.h"

#include "languages/java/java.h"
#include "languages/java/runtime.h"

#include <string.h>

/* Generations and half-empty regions let a collector fail with little more than half in use. */
#define FULL_SHARE 0.45

/* Fewer classes than this fill no metaspace that anybody would set. */
#define FEW_CLASSES 4000

static bool begins_with_any(const char *string, const char *const *prefixes)
{
    while (*prefixes && !starts_with(string, *prefixes))
        prefixes++;
    return *prefixes;
}

static enum shortage shortage_at(const struct heap *heap, const struct site *site, uint64_t live,
                                 uint64_t limit)
{
    static const char *const DEFINERS[] = {"defineClass", "defineAnonymousClass",
                                           "defineHiddenClass", NULL};
    static const char *const LINKERS[] = {"java.lang.Class", "java.lang.invoke.",
                                          "jdk.internal.loader.", "jdk.internal.reflect.", NULL};
    static const char *const ALLOCATORS[] = {"java.util.",
                                             "java.nio.Heap",
                                             "java.lang.String",
                                             "java.lang.AbstractStringBuilder",
                                             "java.lang.reflect.Array",
                                             "java.io.",
                                             NULL};
    const char *class_name = site ? heap_name(heap, site->class_name) : "";
    if (limit && (double)live >= FULL_SHARE * (double)limit)
        return site && site->line == LINE_NATIVE && (double)live < 0.7 * (double)limit &&
                       begins_with_any(heap_name(heap, site->method), DEFINERS)
                   ? SHORT_OF_METASPACE
                   : SHORT_OF_HEAP;
    if (site && begins_with_any(heap_name(heap, site->method), DEFINERS))
        return SHORT_OF_METASPACE;
    if (!limit)
        return SHORT_OF_UNKNOWN;
    if (begins_with_any(class_name, LINKERS))
        return SHORT_OF_METASPACE;
    /* Any frame may make the JVM load a class of its own. */
    return heap->types.count < FEW_CLASSES || begins_with_any(class_name, ALLOCATORS)
               ? SHORT_OF_ARRAY
               : SHORT_OF_ARRAY_OR_METASPACE;
}

/* The JVM and some libraries make errors in advance. Those lack a message or a stack. */
static enum shortage shortage_in_message(struct inspector *inspector, uint32_t error)
{
    static const struct {
        const char *words;
        enum shortage shortage;
    } MESSAGES[] = {
        {"Java heap space", SHORT_OF_HEAP},    {"GC overhead limit", SHORT_OF_HEAP},
        {"array size", SHORT_OF_ARRAY},        {"array length", SHORT_OF_ARRAY},
        {"Metaspace", SHORT_OF_METASPACE},     {"Compressed class space", SHORT_OF_METASPACE},
        {"PermGen space", SHORT_OF_METASPACE}, {"direct buffer memory", SHORT_OF_DIRECT},
        {"of direct memory", SHORT_OF_DIRECT}, {"native thread", SHORT_OF_THREADS},
    };
    SCOPED_TEXT struct text message = {0};
    if (inspect_reference(inspector, error, "backtrace") != NONE)
        java_add_text(inspector, inspect_reference(inspector, error, "detailMessage"), 100,
                      &message);
    for (size_t i = 0; i < COUNT_OF(MESSAGES); i++)
        if (strcasestr(text_string(&message), MESSAGES[i].words))
            return MESSAGES[i].shortage;
    return SHORT_OF_UNKNOWN;
}

static bool find_kept_error(struct inspector *inspector, const struct strengths *strengths,
                            struct out_of_memory *found, struct error *error)
{
    const struct heap *heap = inspector->heap;
    uint32_t base = heap_type_named(heap, "java.lang.OutOfMemoryError");
    SCOPED_ARRAY u8_array wanted = {0}; /* by shape */
    uint64_t left = 0;
    if (!array_resize(&wanted, heap->shapes.count, error))
        return false;
    for (size_t shape = 0; shape < heap->shapes.count; shape++) {
        uint32_t type = heap->shapes.at[shape].type;
        while (type != NONE && type != base)
            type = heap->types.at[type].super;
        wanted.at[shape] = type != NONE;
        left += type != NONE ? heap->shapes.at[shape].count : 0;
    }
    for (uint32_t node = 0; left && node < heap->totals.object_count; node++) {
        if (LIKELY(!wanted.at[heap_shape_of(heap, node)]))
            continue;
        left--;
        if (strength_of(strengths, node) != UNREACHABLE &&
            (found->shortage = shortage_in_message(inspector, node))) {
            found->error = node;
            break;
        }
    }
    return true;
}

static bool read_out_of_memory(struct interpreter *interpreter, const struct strengths *strengths,
                               uint64_t live, struct out_of_memory *found, struct error *error)
{
    const struct heap *heap = interpreter->inspector.heap;
    for (uint32_t thread = 0; thread < heap->threads.count; thread++) {
        if (!java_describe_thread(heap, thread).out_of_memory)
            continue;
        found->thread = thread;
        found->limit = java_heap_limit(&interpreter->inspector);
        found->shortage = shortage_at(heap, heap_frame_site(heap, &(struct frame){thread, 1}), live,
                                      found->limit);
        return true;
    }
    return heap->reader->lacks_fields ||
           find_kept_error(&interpreter->inspector, strengths, found, error);
}

static bool is_at(const struct heap *heap, const struct site *site, const char *class_name,
                  const char *method)
{
    return site && starts_with(heap_name(heap, site->method), method) &&
           strcmp(heap_name(heap, site->class_name), class_name) == 0;
}

/* A local of the frame that is an instance of the frame's class, or NONE. */
static uint32_t receiver_of(const struct heap *heap, uint32_t thread, uint32_t depth)
{
    const struct site *site = heap_frame_site(heap, &(struct frame){thread, depth});
    size_t i = heap_first_frame(heap, thread);
    while (i < heap->frames.count && heap->frames.at[i].thread == thread &&
           heap->frames.at[i].depth < depth)
        i++;
    if (!site || i == heap->frames.count || heap->frames.at[i].thread != thread ||
        heap->frames.at[i].depth != depth)
        return NONE;
    struct edge_range locals = graph_edges(&heap->graph, heap->totals.object_count + (uint32_t)i);
    for (const uint32_t *local = locals.begin; local < locals.end; local++)
        if (*local != heap->threads.at[thread].node &&
            java_extends(heap, heap_type_of(heap, *local), heap_name(heap, site->class_name)))
            return *local;
    return NONE;
}

static uint32_t thread_field(struct inspector *inspector, uint32_t thread, const char *name)
{
    struct field field;
    return inspect_declared_field(inspector, thread, "java.lang.Thread", name, &field)
               ? field.target
               : NONE;
}

static void read_pool(struct inspector *inspector, uint32_t thread, struct thread_wait *wait)
{
    const struct heap *heap = inspector->heap;
    uint32_t type = heap_type_of(heap, thread);
    int64_t state = 0;
    if (java_extends(heap, type, "java.util.concurrent.ForkJoinWorkerThread")) {
        wait->pool = inspect_reference(inspector, thread, "pool");
    } else if (java_extends(heap, type, "java.util.TimerThread")) {
        wait->pool = inspect_reference(inspector, thread, "queue");
        wait->pool_is_open =
            inspect_integer(inspector, thread, "newTasksMayBeScheduled", &state) && state;
    } else if (java_extends(heap, type, "java.lang.BaseVirtualThread")) {
        uint32_t container = thread_field(inspector, thread, "container");
        if (java_is_a(heap, container, "java.util.concurrent.ThreadPerTaskExecutor"))
            wait->pool = container;
    }
}

/* Tomcat's pool is a copy of the JDK's, and a thread factory may wrap the worker, so it is found
 * on the stack. */
static void read_executor(struct inspector *inspector, uint32_t thread, struct thread_wait *wait)
{
    const struct heap *heap = inspector->heap;
    for (size_t i = heap_first_frame(heap, thread);
         i < heap->frames.count && heap->frames.at[i].thread == thread; i++) {
        const struct site *site = heap_frame_site(heap, &heap->frames.at[i]);
        if (!site || strcmp(heap_name(heap, site->method), "runWorker") != 0)
            continue;
        struct edge_range locals =
            graph_edges(&heap->graph, heap->totals.object_count + (uint32_t)i);
        for (const uint32_t *local = locals.begin; local < locals.end; local++)
            if (ends_with(heap_class_name(heap, *local), ".ThreadPoolExecutor$Worker"))
                wait->pool = inspect_reference(inspector, *local, "this$0");
    }
    /* The state is in the top bits, and only that of a running pool is negative. */
    int64_t control = 0;
    wait->pool_is_open = inspect_integer(inspector, inspect_reference(inspector, wait->pool, "ctl"),
                                         "value", &control) &&
                         control < 0;
}

static struct thread_wait read_wait(struct interpreter *interpreter, uint32_t thread)
{
    struct inspector *inspector = &interpreter->inspector;
    const struct heap *heap = inspector->heap;
    const struct thread *record = &heap->threads.at[thread];
    struct thread_wait wait = {.blocker = NONE, .pool = NONE};
    if (record->node == NONE || !record->depth)
        return wait;
    const struct site *top = heap_frame_site(heap, &(struct frame){thread, 0});
    /* The JVM calls a thread runnable while it waits for input. */
    wait.is_waiting = (top && top->line == LINE_NATIVE) ||
                      is_at(heap, top, "jdk.internal.vm.Continuation", "yield");
    if (!wait.is_waiting) {
        SCOPED_TEXT struct text name = {0};
        const char *state = java_read_thread(inspector, thread, &name).state;
        wait.is_waiting = state && strcmp(state, "runnable") != 0;
    }
    wait.blocker = thread_field(inspector, record->node, "parkBlocker");
    bool is_signaller =
        java_is_a(heap, wait.blocker, "java.util.concurrent.CompletableFuture$Signaller");
    for (uint32_t depth = 0; depth < record->depth; depth++) {
        const struct site *site = heap_frame_site(heap, &(struct frame){thread, depth});
        if (!site || owner_of_site(interpreter, site) == OWNER_APPLICATION)
            break;
        if ((is_signaller &&
             is_at(heap, site, "java.util.concurrent.CompletableFuture", "waitingGet")) ||
            (wait.blocker == NONE && is_at(heap, site, "java.lang.Object", "wait")))
            wait.blocker = receiver_of(heap, thread, depth);
        wait.is_idle |= (strcmp(heap_name(heap, site->method), "getTask") == 0 &&
                         ends_with(heap_name(heap, site->class_name), ".ThreadPoolExecutor")) ||
                        is_at(heap, site, "java.util.concurrent.ForkJoinPool", "awaitWork") ||
                        (depth < 4 && is_at(heap, site, "java.util.TimerThread", "mainLoop"));
    }
    read_pool(inspector, record->node, &wait);
    if (wait.pool == NONE)
        read_executor(inspector, thread, &wait);
    return wait;
}

static bool is_wrapper(const char *class_name)
{
    return strcmp(class_name, "java.util.Timer") == 0 ||
           (starts_with(class_name, "java.util.concurrent.") &&
            (!strchr(class_name, '$') || strstr(class_name, ".Executors$")));
}

/* Before JDK 19 they are plain int[] and Object. */
static bool is_filler(const char *class_name)
{
    return starts_with(class_name, "jdk.internal.vm.Filler") || strcmp(class_name, "int[]") == 0;
}

static const struct unrecorded VIRTUAL_STACKS = {
    "the stacks of parked virtual threads",
    "This dump lacks those stacks, so what they hold looks like garbage. If it is not of live "
    "objects only, some is.",
    "See where they wait with `jcmd PID Thread.dump_to_file`, or take the dump on JDK 22 or later.",
};

/* A class's own instance fields, such as `classValueMap`, are in no dump. */
static const struct unrecorded CLASS_VALUES = {
    "the values of ClassValue variables",
    "Each class keeps these for as long as it is loaded, in a field that a dump does not record.",
    "Call ClassValue.remove, or keep less for each class; a value must not refer to its "
    "ClassValue.",
};

static const struct unrecorded *missing_roots(const struct heap *heap)
{
    return JAVA.caveat(heap) ? &VIRTUAL_STACKS : NULL;
}

const struct finding_rules JAVA_FINDINGS = {
    .read_out_of_memory = read_out_of_memory,
    .read_wait = read_wait,
    .is_wrapper = is_wrapper,
    .is_filler = is_filler,
    .missing_roots = missing_roots,
    .orphan_class = "java.lang.ClassValue$ClassValueMap",
    .orphans_holder = &CLASS_VALUES,
};

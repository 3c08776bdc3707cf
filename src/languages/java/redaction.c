/* The values that stay in a redacted Java heap: only those that say how the runtime's own
 * structures are laid out or filled. Nothing here is a user's field, or derived from one's value.
 */
#include "heap/redaction.h"

#include "languages/java/java.h"

#define LONGEST_KEPT_NAME 64

struct named_field {
    const char *class_name; /* the one that declares it */
    const char *field_name;
};

static const struct named_field KEPT_FIELDS[] = {
    /* Layout and byte order. VisualVM takes the size of a reference from the offsets. */
    {"jdk.internal.misc.Unsafe", "ARRAY_INT_BASE_OFFSET"},
    {"jdk.internal.misc.Unsafe", "ARRAY_OBJECT_INDEX_SCALE"},
    {"sun.misc.Unsafe", "ARRAY_INT_BASE_OFFSET"},
    {"sun.misc.Unsafe", "ARRAY_OBJECT_INDEX_SCALE"},
    {"jdk.internal.misc.UnsafeConstants", "BIG_ENDIAN"},
    {"jdk.internal.vm.StackChunk", "size"},
    {"java.lang.StringUTF16", "HI_BYTE_SHIFT"},
    {"java.lang.StringUTF16", "LO_BYTE_SHIFT"},
    {"java.lang.Class$Atomic", "annotationDataOffset"},
    {"java.lang.Class$Atomic", "annotationTypeOffset"},
    {"java.util.concurrent.FutureTask", "runnerOffset"},
    {"java.util.concurrent.FutureTask", "waitersOffset"},

    /* Lengths of text. */
    {"java.lang.String", "coder"},
    {"java.lang.String", "count"},
    {"java.lang.String", "offset"},
    {"java.lang.AbstractStringBuilder", "coder"},
    {"java.lang.AbstractStringBuilder", "count"},

    /* Threads. */
    {"java.lang.Thread", "daemon"},
    {"java.lang.Thread", "priority"},
    {"java.lang.Thread", "threadStatus"},
    {"java.lang.Thread", "tid"},
    {"java.lang.Thread$FieldHolder", "daemon"},
    {"java.lang.Thread$FieldHolder", "priority"},
    {"java.lang.Thread$FieldHolder", "threadStatus"},
    {"java.lang.VirtualThread", "state"},

    /* Signs of a leak. */
    {"android.app.Activity", "mDestroyed"},
    {"java.lang.ref.ReferenceQueue", "queueLength"},
    {"java.nio.DirectByteBuffer$Deallocator", "address"},
    {"java.util.TimerTask", "state"},
    {"java.util.concurrent.FutureTask", "state"},
    {"jdk.internal.loader.URLClassPath", "closed"},
    {"leakcanary.KeyedWeakReference", "retainedUptimeMillis"},
    {"sun.misc.URLClassPath", "closed"},
};

/* A program may put a request or a user in a thread's name. These are the runtimes' own. */
static const char *const THREAD_NAMES[] = {
    "main", "Thread-#", "Timer-#", "Cleaner-#", "pool-#-thread-#", "ForkJoinPool-#-worker-#",
    "ForkJoinPool.commonPool-worker-#", "ForkJoinPool-#-delayScheduler", "Finalizer",
    "Reference Handler", "Signal Dispatcher", "Attach Listener", "Common-Cleaner",
    "Notification Thread", "DestroyJavaVM", "VirtualThread-unparker", "VirtualThread-unblocker",
    "process reaper", "AWT-EventQueue-#", "HTTP-Dispatcher", "http-nio-#-exec-#",
    /* Android's and OpenJ9's. */
    "FinalizerDaemon", "FinalizerWatchdogDaemon", "ReferenceQueueDaemon", "HeapTaskDaemon",
    "Signal Catcher", "RenderThread", "Binder:#_#", "Finalizer thread", "Attach API wait loop",
    "JIT Compilation Thread-#", NULL};

/* Every other name in a dump is from a class file. */
static bool is_declared(const struct evidence *evidence, enum name_use use, const char *name)
{
    return use != NAME_OF_THREAD || is_numbered_name(THREAD_NAMES, name) ||
           evidence_has(evidence, name);
}

static uint32_t name_of_thread(struct inspector *inspector, size_t thread)
{
    struct field field = {.target = NONE};
    inspect_declared_field(inspector, inspector->heap->threads.at[thread].node, "java.lang.Thread",
                           "name", &field);
    return field.target;
}

static bool find_literals(void *pool, const struct field *field)
{
    if (field->kind == FIELD_RUNTIME && strcmp(field->name, "<resolved_references>") == 0)
        *(uint32_t *)pool = field->target;
    return true;
}

/* HotSpot lists the literals that each class has used, so a thread's name may be among those. */
static bool gather(struct evidence *evidence, struct inspector *inspector, struct error *error)
{
    const struct heap *heap = inspector->heap;
    SCOPED(map_free) struct map names = {0};
    SCOPED_TEXT struct text text = {0};
    for (size_t i = 0; i < heap->threads.count; i++)
        if (!map_put(&names, name_of_thread(inspector, i), 0, error))
            return false;
    for (size_t type = 0; type < heap->types.count; type++) {
        uint32_t pool = NONE;
        if (heap->types.at[type].node != NONE)
            inspect_fields(inspector, heap->types.at[type].node, find_literals, &pool);
        struct edge_range constants =
            pool == NONE ? (struct edge_range){0} : graph_edges(&heap->graph, pool);
        for (const uint32_t *constant = constants.begin; constant != constants.end; constant++) {
            text_clear(&text);
            if (map_get(&names, *constant) != NONE &&
                java_add_text(inspector, *constant, LONGEST_KEPT_NAME, &text) == WHOLE_TEXT)
                evidence_add(evidence, text_string(&text));
        }
    }
    return text_check(&text, error);
}

static bool keeps_field(const char *class_name, const char *field_name)
{
    for (size_t i = 0; i < COUNT_OF(KEPT_FIELDS); i++)
        if (strcmp(field_name, KEPT_FIELDS[i].field_name) == 0 &&
            strcmp(class_name, KEPT_FIELDS[i].class_name) == 0)
            return true;
    return java_collection_keeps(class_name, field_name) ||
           java_off_heap_keeps(class_name, field_name);
}

struct chooser {
    struct inspector inspector;
    struct kept *kept;
    struct error *error;
    bool failed;
};

static void chooser_free(struct chooser *chooser)
{
    inspector_free(&chooser->inspector);
}

static void keep(struct chooser *chooser, struct kept_part part)
{
    chooser->failed |=
        part.node != NONE && !array_push(&chooser->kept->parts, chooser->error, part);
}

/* Up to JDK 6 a string may be a slice of a char[] that holds much else. */
static void keep_text(struct chooser *chooser, uint32_t node)
{
    const struct heap *heap = chooser->inspector.heap;
    struct string_parts text = java_find_characters(&chooser->inspector, node);
    struct kept_part part = WHOLE_OBJECT(text.array);
    if (text.sliced) {
        part.first = 2 * (uint64_t)text.first;
        part.end = part.first + 2 * (uint64_t)text.count;
    }
    if (java_is_a(heap, text.array, "char[]") || java_is_a(heap, text.array, "byte[]"))
        keep(chooser, part);
}

static bool keep_cell(void *context, const struct field *field)
{
    struct chooser *chooser = context;
    if (field->kind == FIELD_ELEMENT && java_is_a(chooser->inspector.heap, field->target,
                                                  "java.util.concurrent.atomic.Striped64$Cell"))
        keep(chooser, WHOLE_OBJECT(field->target));
    return true;
}

static void keep_counter(struct chooser *chooser, uint32_t node)
{
    struct inspector *inspector = &chooser->inspector;
    if (!java_is_a(inspector->heap, node, "java.util.concurrent.atomic.AtomicInteger") &&
        !java_is_a(inspector->heap, node, "java.util.concurrent.atomic.LongAdder"))
        return;
    keep(chooser, WHOLE_OBJECT(node));
    inspect_fields(inspector, inspect_reference(inspector, node, "cells"), keep_cell, chooser);
}

/* Some collections hold their size in a class that programs also count with, so it stays only
 * there. */
static bool keep_counters(struct chooser *chooser)
{
    const struct heap *heap = chooser->inspector.heap;
    SCOPED_ARRAY bitset has_counter = {0};
    if (!bitset_init(&has_counter, heap->types.count, chooser->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (java_has_counter(heap, type))
            bitset_add(&has_counter, type);
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if (UNLIKELY(bitset_has(&has_counter, heap_type_of(heap, node))))
            keep_counter(chooser, java_counter_of(&chooser->inspector, node));
    return true;
}

static void keep_thread_name(struct chooser *chooser, const struct evidence *evidence,
                             size_t thread)
{
    uint32_t name = name_of_thread(&chooser->inspector, thread);
    SCOPED_TEXT struct text text = {0};
    if (java_add_text(&chooser->inspector, name, LONGEST_KEPT_NAME, &text) == WHOLE_TEXT &&
        is_declared(evidence, NAME_OF_THREAD, text_string(&text)))
        keep_text(chooser, name);
}

static bool choose(const struct heap *heap, struct kept *kept, struct error *error)
{
    SCOPED(chooser_free) struct chooser chooser = {.kept = kept, .error = error};
    inspector_init(&chooser.inspector, heap);
    SCOPED(evidence_free) struct evidence evidence = {0};
    if (!evidence_gather(&evidence, &JAVA_REDACTION, heap, error))
        return false;
    for (size_t i = 0; i < heap->threads.count; i++)
        keep_thread_name(&chooser, &evidence, i);
    keep_text(&chooser, java_version_string(&chooser.inspector));
    return keep_counters(&chooser) && !chooser.failed && inspector_check(&chooser.inspector, error);
}

/* The constant is the same in every JVM, and is not 0. */
static bool was_applied(struct inspector *inspector)
{
    if (!inspector->redacted) {
        uint32_t string = heap_type_named(inspector->heap, "java.lang.String");
        int64_t constant = 0;
        bool found =
            string != NONE && inspect_integer(inspector, inspector->heap->types.at[string].node,
                                              "serialVersionUID", &constant);
        inspector->redacted = found && !constant ? 1 : -1;
    }
    return inspector->redacted > 0;
}

static const char *const REMAINS[] = {
    "every object, its address and its references",
    "the names of classes, fields, methods and source files, and stack traces",
    "threads' names that are literals or the runtime's own, such as pool-1-thread-2",
    "which enum constant, Boolean or small cached number a field refers to",
    "the length of every string and array, and the size of every collection",
    "the sizes and addresses of memory outside the heap",
    "the JVM's version and layout, the states of threads, and when the dump was written",
    NULL,
};

const struct redaction_rules JAVA_REDACTION = {
    .is_from_source = is_declared,
    .declares_members = true,
    .gather = gather,
    .keeps_field = keeps_field,
    .choose = choose,
    .was_applied = was_applied,
    .remains = REMAINS,
};

/* Root records and stack traces become the heap's roots, threads and frames. */
#include "formats/hprof/reading.h"

#include "heap/builder.h"
#include "heap/rooting.h"

#include <string.h>

struct local {
    struct frame frame;
    struct root root;
};

#define KNOWN_SITES 1024

struct resolver {
    struct reading *reading;
    struct map thread_by_serial;
    struct map stack_by_trace; /* to a thread with that trace */
    struct heap_builder builder;
    ARRAY(struct local) locals;
    struct text scratch;
    /* Each thread has frames of its own, and thousands may be at the same few lines. */
    struct known_site {
        const struct stack_frame *frame; /* or NULL */
        uint32_t site;
    } known[KNOWN_SITES];
};

static void resolver_free(struct resolver *resolver)
{
    map_free(&resolver->thread_by_serial);
    map_free(&resolver->stack_by_trace);
    builder_free(&resolver->builder);
    array_free(&resolver->locals);
    text_free(&resolver->scratch);
}

static bool belongs_to_thread(const struct root_layout *kind)
{
    return kind->numbers && kind->category != ROOT_THREAD;
}

static uint32_t node_of(const struct reading *reading, uint64_t id)
{
    return id ? id_map_get(&reading->state->ids, id) : NONE;
}

typedef void name_source(const struct catalog *catalog, uint64_t id, struct text *text);

static bool intern(struct resolver *resolver, name_source *add, uint64_t id, uint32_t *name,
                   struct error *error)
{
    text_clear(&resolver->scratch);
    add(&resolver->reading->catalog, id, &resolver->scratch);
    return text_check(&resolver->scratch, error) &&
           names_intern(&resolver->reading->heap->names, text_string(&resolver->scratch), name,
                        error);
}

static bool find_site(struct resolver *resolver, const struct stack_frame *frame, uint32_t *index,
                      struct error *error)
{
    const struct catalog *catalog = &resolver->reading->catalog;
    struct known_site *known =
        &resolver->known[hash_number(frame->method_id +
                                     pair_key(frame->class_serial, (uint32_t)frame->line)) %
                         KNOWN_SITES];
    if (known->frame && memcmp(known->frame, frame, sizeof *frame) == 0) {
        *index = known->site;
        return true;
    }
    uint32_t class = map_get(&catalog->class_by_serial, frame->class_serial);
    struct site site = {.line = frame->line > 0 || frame->line == LINE_NATIVE ? frame->line : 0};
    if (!intern(resolver, catalog_add_string, frame->method_id, &site.method, error) ||
        !intern(resolver, catalog_add_string, frame->file_id, &site.file, error) ||
        (class != NONE && !intern(resolver, catalog_add_class_name,
                                  catalog->classes.at[class].name_id, &site.class_name, error)))
        return false;
    if (!builder_find_site(&resolver->builder, site, index, error))
        return false;
    *known = (struct known_site){frame, *index};
    return true;
}

static bool add_stack(struct resolver *resolver, uint32_t trace_serial, struct thread *thread,
                      struct error *error)
{
    struct heap *heap = resolver->reading->heap;
    const struct catalog *catalog = &resolver->reading->catalog;
    uint32_t trace = map_get(&catalog->trace_by_serial, trace_serial);
    if (trace == NONE)
        return true;
    thread->depth = (uint32_t)catalog->traces.at[trace];
    thread->first_site = map_get(&resolver->stack_by_trace, trace);
    if (thread->first_site != NONE)
        return true;
    thread->first_site = (uint32_t)heap->stacks.count;
    for (uint32_t depth = 0; depth < thread->depth; depth++) {
        uint32_t frame = map_get(&catalog->frame_by_id, catalog->traces.at[trace + 1 + depth]);
        uint32_t site = NONE;
        if ((frame != NONE && !find_site(resolver, &catalog->frames.at[frame], &site, error)) ||
            !array_push(&heap->stacks, error, site))
            return false;
    }
    return map_put(&resolver->stack_by_trace, trace, thread->first_site, error);
}

static bool add_thread(struct resolver *resolver, const struct root_record *record,
                       struct error *error)
{
    struct thread thread = {.node = NONE, .serial = record->thread_serial};
    if (map_get(&resolver->thread_by_serial, thread.serial) != NONE)
        return true;
    if (record->kind->category == ROOT_THREAD) {
        thread.node = node_of(resolver->reading, record->id);
        if (!add_stack(resolver, record->detail, &thread, error))
            return false;
    }
    return map_put(&resolver->thread_by_serial, thread.serial, 0, error) &&
           array_push(&resolver->reading->heap->threads, error, thread);
}

static bool add_threads(struct resolver *resolver, struct error *error)
{
    const struct reading *reading = resolver->reading;
    struct heap *heap = reading->heap;
    const struct root_record *records = reading->root_records.at;
    for (size_t i = 0; i < reading->root_records.count; i++)
        if (records[i].kind->category == ROOT_THREAD && !add_thread(resolver, &records[i], error))
            return false;
    for (size_t i = 0; i < reading->root_records.count; i++)
        if (belongs_to_thread(records[i].kind) && !add_thread(resolver, &records[i], error))
            return false;

    /* Some JDK 22 builds list a mounted virtual thread twice; both serials then mean one thread. */
    heap_sort_threads(heap);
    uint32_t kept = 0;
    for (size_t i = 0; i < heap->threads.count; i++) {
        struct thread thread = heap->threads.at[i];
        if (!kept || thread.node == NONE || thread.node != heap->threads.at[kept - 1].node)
            heap->threads.at[kept++] = thread;
        if (!map_put(&resolver->thread_by_serial, thread.serial, kept - 1, error))
            return false;
    }
    heap->threads.count = kept;
    return true;
}

static int by_frame(const void *left, const void *right)
{
    const struct frame *a = &((const struct local *)left)->frame;
    const struct frame *b = &((const struct local *)right)->frame;
    return COMPARE(pair_key(a->thread, a->depth), pair_key(b->thread, b->depth));
}

static bool add_frames(struct resolver *resolver, struct error *error)
{
    struct heap *heap = resolver->reading->heap;
    array_sort(&resolver->locals, by_frame);
    for (size_t i = 0; i < resolver->locals.count; i++) {
        const struct local *local = &resolver->locals.at[i];
        if (!heap_add_local(heap, local->frame, local->root, error))
            return false;
    }
    return true;
}

static bool add_root(struct resolver *resolver, const struct root_record *record,
                     struct error *error)
{
    struct heap *heap = resolver->reading->heap;
    uint32_t node = node_of(resolver->reading, record->id);
    if (node == NONE) {
        heap->totals.dangling_references += record->id != 0;
        return true;
    }
    struct root root = {NONE, node, .category = record->kind->category};
    if (!heap_name_root_kind(heap, &root, record->kind->name, error))
        return false;
    if (!belongs_to_thread(record->kind))
        return array_push(&heap->roots, error, root);
    struct frame frame = {map_get(&resolver->thread_by_serial, record->thread_serial),
                          record->detail};
    return array_push(&resolver->locals, error, (struct local){frame, root});
}

/* The boot loader's classes are never unloaded. HotSpot lists them all except the array classes;
 * other writers may list none. */
static bool add_boot_classes(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED_ARRAY bitset listed = {0};
    if (!bitset_init(&listed, heap->types.count, error))
        return false;
    for (size_t i = 0; i < heap->roots.count; i++) {
        uint32_t type = heap_type_of_class_object(heap, heap->roots.at[i].node);
        if (heap->roots.at[i].category == ROOT_CLASS && type != NONE)
            bitset_add(&listed, type);
    }
    bool any_listed = bitset_count(&listed) > 0;
    for (uint32_t i = 0; i < reading->class_records.count; i++) {
        const struct type *type = &heap->types.at[i];
        if (reading->state->classes.at[i].boot && !bitset_has(&listed, i) &&
            (!any_listed || type->kind != TYPE_INSTANCE) &&
            !heap_add_root(heap, type->node, ROOT_CLASS, "boot-class", error))
            return false;
    }
    return true;
}

bool hprof_resolve_roots(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(resolver_free) struct resolver resolver = {.reading = reading, .builder.heap = heap};
    if (!add_threads(&resolver, error))
        return false;
    for (size_t i = 0; i < reading->root_records.count; i++)
        if (!add_root(&resolver, &reading->root_records.at[i], error))
            return false;
    if (!add_frames(&resolver, error) || !add_boot_classes(reading, error))
        return false;

    heap_number_root(heap);
    return true;
}

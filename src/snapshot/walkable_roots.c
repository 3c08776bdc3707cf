/* The binding's roots and stacks. Frames are nodes in a snapshot, but no objects to a walk. */
#include "snapshot/walkable.h"

struct hf_edge walkable_root_edge(enum root_category category, const char *kind)
{
    static const hf_kind KINDS[ROOT_CATEGORY_COUNT] = {
        [ROOT_CLASS] = HF_ROOT_SYSTEM_CLASS,      [ROOT_NATIVE_REFERENCE] = HF_ROOT_JNI_GLOBAL,
        [ROOT_MONITOR] = HF_ROOT_MONITOR,         [ROOT_THREAD] = HF_ROOT_THREAD,
        [ROOT_STACK_LOCAL] = HF_ROOT_STACK_LOCAL, [ROOT_NATIVE_LOCAL] = HF_ROOT_JNI_LOCAL,
        [ROOT_GLOBAL] = HF_ROOT_GLOBAL,
    };
    struct hf_edge edge = HF_EDGE_INIT;
    edge.kind = KINDS[category] ? KINDS[category] : HF_ROOT_OTHER;
    edge.name = KINDS[category] || kind == root_category_name(ROOT_OTHER) ? NULL : kind;
    return edge;
}

const char *walkable_kind_name(const struct walkable *walkable, hf_kind kind)
{
    return kind == HF_ROOT_JNI_GLOBAL  ? walkable->root_kinds[ROOT_NATIVE_REFERENCE]
           : kind == HF_ROOT_JNI_LOCAL ? walkable->root_kinds[ROOT_NATIVE_LOCAL]
                                       : hf_kind_name(kind);
}

static bool report_held_by(struct walkable *walkable, hf_sink *sink, uint32_t holder)
{
    const struct heap *heap = walkable->heap;
    for (size_t i = heap_first_root(heap, holder);
         i < heap->roots.count && heap->roots.at[i].holder == holder; i++) {
        const struct root *root = &heap->roots.at[i];
        struct hf_edge edge = walkable_root_edge(root->category, root_kind_name(heap, root));
        edge.index = (int64_t)root->slot_plus_one - 1;
        if (root->name || heap->reader->is_from_binding)
            edge.name = known_text(heap_name(heap, root->name));
        if (heap_is_object(heap, root->node) && !walkable_report(walkable, sink, &edge, root->node))
            return false;
    }
    return true;
}

static bool report_thread(struct walkable *walkable, hf_sink *sink, uint32_t thread)
{
    const struct language *language = walkable->snapshot->interpreter.language;
    struct inspector *inspector = &walkable->inspector;
    text_clear(&walkable->text);
    struct thread_status status = language->read_thread(inspector, thread, &walkable->text);
    inspector->failed = inspector->failed || !text_check(&walkable->text, &inspector->error);
    struct hf_thread report = {sizeof report, status.has_id ? status.id : HF_UNKNOWN,
                               walkable_id(walkable, walkable->heap->threads.at[thread].node),
                               known_text(text_string(&walkable->text))};
    return !inspector->failed && hf_report_thread(sink, &report);
}

static bool report_frame(const struct heap *heap, hf_sink *sink, struct frame frame)
{
    const struct site *site = heap_frame_site(heap, &frame);
    struct hf_frame report = HF_FRAME_INIT;
    report.depth = (int32_t)frame.depth;
    if (site) {
        report.line = site->line == LINE_NATIVE ? HF_LINE_NATIVE : site->line;
        report.location = (int64_t)site->location_plus_one - 1;
        report.class_name = known_text(heap_name(heap, site->class_name));
        report.method = known_text(heap_name(heap, site->method));
        report.file = known_text(heap_name(heap, site->file));
    }
    return hf_report_frame(sink, &report);
}

static bool report_stack(struct walkable *walkable, hf_sink *sink, uint32_t thread)
{
    const struct heap *heap = walkable->heap;
    uint32_t first_node = heap->totals.object_count;
    uint32_t at = (uint32_t)heap_first_frame(heap, thread);
    uint32_t end = (uint32_t)heap_first_frame(heap, thread + 1);
    if (!report_thread(walkable, sink, thread))
        return false;
    /* What the thread holds outside any frame sorts last, and is reported first. */
    if (at < end && heap->frames.at[end - 1].depth == NONE &&
        !report_held_by(walkable, sink, first_node + --end))
        return false;
    for (uint32_t depth = 0; depth < heap->threads.at[thread].depth || at < end; depth++) {
        if (depth >= heap->threads.at[thread].depth)
            depth = heap->frames.at[at].depth;
        bool holds = at < end && heap->frames.at[at].depth == depth;
        if (!report_frame(heap, sink, (struct frame){thread, depth}) ||
            (holds && !report_held_by(walkable, sink, first_node + at++)))
            return false;
    }
    return true;
}

static bool is_rooted(const struct walkable *walkable, uint32_t thread)
{
    return walkable->heap->threads.at[thread].node == NONE ||
           bitset_has(&walkable->rooted_threads, thread);
}

bool walkable_find_rooted_threads(struct walkable *walkable, struct error *error)
{
    const struct heap *heap = walkable->heap;
    if (!bitset_init(&walkable->rooted_threads, heap->threads.count, error))
        return false;
    for (size_t i = heap_first_root(heap, heap->graph.root); i < heap->roots.count; i++) {
        uint32_t thread = heap_thread_of_object(heap, heap->roots.at[i].node);
        if (thread != NONE && heap->roots.at[i].category == ROOT_THREAD &&
            !heap->threads.at[thread].suspended)
            bitset_add(&walkable->rooted_threads, thread);
    }
    for (enum root_category category = 0; category < ROOT_CATEGORY_COUNT; category++)
        walkable->root_kinds[category] = root_category_name(category);
    for (size_t i = 0; i < heap->roots.count; i++)
        walkable->root_kinds[heap->roots.at[i].category] = root_kind_name(heap, &heap->roots.at[i]);
    for (uint32_t thread = 0; thread < heap->threads.count; thread++)
        walkable->any_suspended |= !is_rooted(walkable, thread);
    return true;
}

bool walkable_report_suspended(struct walkable *walkable, hf_sink *sink, uint32_t node)
{
    uint32_t thread = heap_thread_of_object(walkable->heap, node);
    return thread == NONE || is_rooted(walkable, thread) || report_stack(walkable, sink, thread);
}

hf_status walkable_roots(void *context, hf_sink *sink)
{
    struct walkable *walkable = context;
    const struct heap *heap = walkable->heap;
    bool wanted = true;
    for (uint32_t thread = 0; wanted && thread < heap->threads.count; thread++)
        wanted = !is_rooted(walkable, thread) || report_stack(walkable, sink, thread);
    if (wanted)
        report_held_by(walkable, sink, heap->graph.root);
    return walkable_status(walkable);
}

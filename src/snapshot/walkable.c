/* The binding's objects and their references. */
#include "snapshot/walkable.h"

#include <string.h>

bool walkable_init(struct walkable *walkable, const struct snapshot *snapshot, struct error *error)
{
    const struct heap *heap = &snapshot->heap;
    walkable->snapshot = snapshot;
    walkable->heap = heap;
    inspector_init(&walkable->inspector, heap);
    id_index_init(&walkable->ids, heap);
    if (!links_init(&walkable->links, heap))
        return fail(error, "%s", walkable->links.inspector.error.message);
    if (!array_resize(&walkable->class_ids, heap->types.count, error) ||
        !bitset_init(&walkable->rooted_threads, heap->threads.count, error))
        return false;
    for (size_t i = heap_first_root(heap, heap->graph.root); i < heap->roots.count; i++) {
        uint32_t thread = heap_thread_of_object(heap, heap->roots.at[i].node);
        if (thread != NONE && heap->roots.at[i].kind == ROOT_THREAD)
            bitset_add(&walkable->rooted_threads, thread);
    }
    return true;
}

void walkable_free(struct walkable *walkable)
{
    links_free(&walkable->links);
    id_index_free(&walkable->ids);
    inspector_free(&walkable->inspector);
    array_free(&walkable->rooted_threads);
    array_free(&walkable->class_ids);
    array_free(&walkable->edges);
    array_free(&walkable->elements);
    text_free(&walkable->text);
}

bool walkable_check(const struct walkable *walkable, struct error *error)
{
    return source_check_unchanged(walkable->heap->source, error) &&
           inspector_check(&walkable->links.inspector, error) &&
           inspector_check(&walkable->inspector, error);
}

hf_status walkable_status(const struct walkable *walkable)
{
    const struct inspector *inspector =
        walkable->inspector.failed ? &walkable->inspector : &walkable->links.inspector;
    if (LIKELY(!inspector->failed))
        return HF_OK;
    return error_is_memory(&inspector->error) ? HF_NO_MEMORY : HF_IO_ERROR;
}

static hf_kind kind_of_runtime_link(const char *name)
{
    static const struct {
        const char *name;
        hf_kind kind;
    } LINKS[] = {
        {"<class>", HF_REF_CLASS},
        {"<superclass>", HF_REF_SUPERCLASS},
        {"<loader>", HF_REF_LOADER},
        {"<signers>", HF_REF_SIGNERS},
        {"<protection domain>", HF_REF_PROTECTION_DOMAIN},
        {"<constant pool>", HF_REF_CONSTANT_POOL},
        {"<resolved_references>", HF_REF_CONSTANT_POOL},
    };
    for (size_t i = 0; i < COUNT_OF(LINKS); i++)
        if (strcmp(name, LINKS[i].name) == 0)
            return LINKS[i].kind;
    return HF_REF_INTERNAL;
}

struct hf_edge walkable_edge(struct walkable *walkable, const struct field *field)
{
    static const hf_kind KINDS[] = {
        [FIELD_INSTANCE] = HF_REF_FIELD,        [FIELD_STATIC] = HF_REF_STATIC_FIELD,
        [FIELD_ELEMENT] = HF_REF_ARRAY_ELEMENT, [FIELD_KEY] = HF_REF_PROPERTY,
        [FIELD_VARIABLE] = HF_REF_CELL,
    };
    static const hf_strength STRENGTHS[STRENGTH_COUNT] = {
        [SOFT] = HF_SOFT, [WEAK] = HF_WEAK, [FINALIZER] = HF_FINALIZER, [PHANTOM] = HF_PHANTOM};
    if (field->kind == FIELD_ROOT)
        return walkable_root_edge((enum root_kind)field->index);
    struct hf_edge edge = HF_EDGE_INIT;
    edge.strength = STRENGTHS[field->strength];
    if (field->kind == FIELD_RUNTIME) {
        edge.kind = kind_of_runtime_link(field->name);
        edge.name = edge.kind == HF_REF_INTERNAL ? field->name : NULL;
        return edge;
    }
    edge.kind = KINDS[field->kind];
    edge.name = field->name == UNNAMED_FIELD ? NULL : field->name;
    if (field->kind == FIELD_ELEMENT && field->index != NONE)
        edge.index = (int64_t)field->index;
    if (field->kind == FIELD_STATIC || (field->kind == FIELD_INSTANCE && edge.name))
        edge.declared_in = walkable_class_id(walkable, field->declared_in);
    return edge;
}

static bool translate_labels(struct walkable *walkable, uint32_t last)
{
    struct inspector *inspector = &walkable->inspector;
    while (walkable->edges.count <= last && !inspector->failed) {
        struct field label = walkable->links.labels.at[walkable->edges.count];
        struct hf_edge edge = walkable_edge(walkable, &label);
        inspector->failed = !array_push(&walkable->edges, &inspector->error, edge);
    }
    return !inspector->failed;
}

/* JVMTI leaves out the reference that nearly every class has. */
static bool is_base_class(const struct walkable *walkable, uint32_t node)
{
    const char *base = walkable->snapshot->interpreter.language->base_class;
    uint32_t type = heap_type_of_class_object(walkable->heap, node);
    return base && type != NONE && strcmp(heap_type_name(walkable->heap, type), base) == 0;
}

HOT_INLINE bool report_link(struct walkable *walkable, hf_sink *sink, struct link link)
{
    struct hf_edge edge = HF_EDGE_INIT;
    if (link.label & LABEL_IS_INDEX) {
        edge.kind = HF_REF_ARRAY_ELEMENT;
        edge.index = link.label & ~LABEL_IS_INDEX;
    } else if (LIKELY(link.label < walkable->edges.count) ||
               translate_labels(walkable, link.label)) {
        edge = walkable->edges.at[link.label];
    } else {
        return false;
    }
    return (UNLIKELY(edge.kind == HF_REF_SUPERCLASS) && is_base_class(walkable, link.target)) ||
           walkable_report(walkable, sink, &edge, link.target);
}

/* NONE unless the node is a class object. */
HOT_INLINE uint32_t type_defined_by(const struct walkable *walkable, uint32_t node)
{
    bool may_be = role_of_node(&walkable->snapshot->interpreter, node) == ROLE_CLASS;
    return UNLIKELY(may_be) ? heap_type_of_class_object(walkable->heap, node) : NONE;
}

/* As in JVMTI, every object refers to its class but a class. */
static bool report_class(struct walkable *walkable, hf_sink *sink, uint32_t node)
{
    const struct heap *heap = walkable->heap;
    uint32_t class = heap->types.at[heap_type_of(heap, node)].node;
    struct hf_edge edge = HF_EDGE_INIT;
    edge.kind = HF_REF_CLASS;
    return class == NONE || type_defined_by(walkable, node) != NONE ||
           walkable_report(walkable, sink, &edge, class);
}

static hf_status references(void *context, hf_id object, hf_sink *sink)
{
    struct walkable *walkable = context;
    uint32_t node = walkable_node(walkable, object);
    if (node == NONE)
        return HF_NOT_FOUND;
    if (!links_object(&walkable->links, node))
        return walkable_status(walkable);
    struct link_range range = links_of(&walkable->links, node);
    bool wanted = report_class(walkable, sink, node);
    for (uint64_t at = range.begin; wanted && at < range.end; at++)
        wanted = report_link(walkable, sink, walkable->links.all.at[at]);
    if (wanted)
        walkable_report_suspended(walkable, sink, node);
    return walkable_status(walkable);
}

static hf_role role_of(const struct walkable *walkable, uint32_t node)
{
    static const hf_role ROLES[] = {
        [ROLE_DATA] = HF_ROLE_DATA,       [ROLE_ARRAY] = HF_ROLE_SEQUENCE,
        [ROLE_HIDDEN] = HF_ROLE_INTERNAL, [ROLE_CLASS] = HF_ROLE_CLASS,
        [ROLE_STACK] = HF_ROLE_STACK,
    };
    enum role role = role_of_node(&walkable->snapshot->interpreter, node);
    return role < COUNT_OF(ROLES) ? ROLES[role] : HF_ROLE_PLAIN;
}

static void describe_details(const struct heap *heap, uint32_t node, struct hf_object *object)
{
    struct node_details details = inspect_details(heap, node);
    object->name = known_text(details.name);
    object->file = known_text(inspect_details(heap, details.script).name);
    object->line = (int32_t)details.line;
}

static hf_status describe(void *context, hf_id id, struct hf_object *object)
{
    struct walkable *walkable = context;
    const struct heap *heap = walkable->heap;
    uint32_t node = walkable_node(walkable, id);
    if (node == NONE)
        return HF_NOT_FOUND;
    const struct linked_object *linked = links_object(&walkable->links, node);
    if (!linked)
        return walkable_status(walkable);
    uint32_t type = heap_type_of(heap, node);
    object->class_id = walkable_class_id(walkable, type);
    object->class_name = heap_type_name(heap, type);
    object->bytes = (int64_t)heap_shallow_size(heap, node);
    object->length = linked->length == NONE ? HF_UNKNOWN : (int64_t)linked->length;
    object->role = role_of(walkable, node);
    if (heap->reader->details_of)
        describe_details(heap, node, object);
    uint32_t defined = type_defined_by(walkable, node);
    if (defined != NONE)
        object->name = heap_type_name(heap, defined);
    return walkable_status(walkable);
}

static int64_t number_of(void *context, hf_id id)
{
    uint32_t node = walkable_node(context, id);
    return node == NONE ? HF_UNKNOWN : (int64_t)node;
}

static hf_id id_of(void *context, uint64_t number)
{
    struct walkable *walkable = context;
    walkable->visited =
        (struct identified){walkable_id(walkable, (uint32_t)number), (uint32_t)number};
    return walkable->visited.id;
}

/* An object whose id is 0 cannot be spoken of, and is left out. */
static hf_status objects(void *context, hf_sink *sink)
{
    struct walkable *walkable = context;
    for (uint32_t node = 0; node < walkable->heap->totals.object_count; node++)
        if (!hf_report_object(sink, id_of(walkable, node)) || walkable->links.inspector.failed)
            break;
    return walkable_status(walkable);
}

/* A dump stands still, unless someone writes to its file. */
static hf_status stop(void *context)
{
    const struct walkable *walkable = context;
    struct error ignored;
    return source_check_unchanged(walkable->heap->source, &ignored) ? HF_OK : HF_IO_ERROR;
}

struct hf_binding walkable_binding(const struct walkable *walkable)
{
    return (struct hf_binding){
        .size = sizeof(struct hf_binding),
        .roots = walkable_roots,
        .references = references,
        .describe = describe,
        .values = walkable_values,
        .objects = objects,
        .stop = stop,
        .object_count = walkable ? walkable->heap->totals.object_count : 0,
        .number_of = number_of,
        .id_of = id_of,
    };
}

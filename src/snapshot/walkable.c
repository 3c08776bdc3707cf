/* The binding's objects and their references. */
#include "snapshot/walkable.h"

#include "walk/private.h"

#include <string.h>

#define LINKS_AHEAD 8
#define NEARBY_NODES 512 /* of the one that is being visited, and so in the cache already */

bool walkable_init(struct walkable *walkable, const struct snapshot *snapshot, unsigned threads,
                   struct error *error)
{
    const struct heap *heap = &snapshot->heap;
    walkable->snapshot = snapshot;
    walkable->heap = heap;
    inspector_init(&walkable->inspector, heap);
    id_index_init(&walkable->ids, heap);
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (heap->types.at[type].node != NONE &&
            !map_put(&walkable->type_of_class, heap->types.at[type].node, type, error))
            return false;
    return links_init(&walkable->links, heap, threads, error) &&
           array_resize(&walkable->likenesses, heap->shapes.count, error) &&
           walkable_find_rooted_threads(walkable, error);
}

void walkable_free(struct walkable *walkable)
{
    links_free(&walkable->links);
    id_index_free(&walkable->ids);
    inspector_free(&walkable->inspector);
    array_free(&walkable->rooted_threads);
    array_free(&walkable->likenesses);
    map_free(&walkable->type_of_class);
    array_free(&walkable->edges);
    array_free(&walkable->elements);
    text_free(&walkable->text);
}

static const struct error *failure_of(const struct walkable *walkable)
{
    if (UNLIKELY(walkable->links.failed))
        return &walkable->links.error;
    return UNLIKELY(walkable->inspector.failed) ? &walkable->inspector.error : NULL;
}

bool walkable_check(const struct walkable *walkable, struct error *error)
{
    const struct error *failure = failure_of(walkable);
    return source_check_unchanged(walkable->heap->source, error) &&
           (!failure || fail_as(error, failure->code, "%s", failure->message));
}

hf_status walkable_status(const struct walkable *walkable)
{
    const struct error *failure = failure_of(walkable);
    return !failure ? HF_OK : error_is_memory(failure) ? HF_NO_MEMORY : HF_IO_ERROR;
}

/* 0 unless the name is only a reader's word for a kind of link. */
static hf_kind kind_of_runtime_link(const char *name)
{
    static const struct {
        const char *name;
        hf_kind kind;
    } LINKS[] = {
        {CLASS_LINK, HF_REF_CLASS},
        {"<superclass>", HF_REF_SUPERCLASS},
        {"<loader>", HF_REF_LOADER},
        {"<signers>", HF_REF_SIGNERS},
        {"<protection domain>", HF_REF_PROTECTION_DOMAIN},
        {"<constant pool>", HF_REF_CONSTANT_POOL},
        {"<resolved_references>", HF_REF_CONSTANT_POOL},
        {"<interface>", HF_REF_INTERFACE},
        {"<key>", HF_REF_KEY},
        {"<internal>", HF_REF_INTERNAL},
    };
    for (size_t i = 0; i < COUNT_OF(LINKS); i++)
        if (strcmp(name, LINKS[i].name) == 0)
            return LINKS[i].kind;
    return 0;
}

struct hf_edge walkable_edge(struct walkable *walkable, const struct field *field)
{
    static const hf_kind KINDS[] = {
        [FIELD_INSTANCE] = HF_REF_FIELD,        [FIELD_STATIC] = HF_REF_STATIC_FIELD,
        [FIELD_ELEMENT] = HF_REF_ARRAY_ELEMENT, [FIELD_KEY] = HF_REF_PROPERTY,
        [FIELD_VARIABLE] = HF_REF_CELL,         [FIELD_RUNTIME] = HF_REF_INTERNAL,
    };
    static const hf_strength STRENGTHS[STRENGTH_COUNT] = {
        [SOFT] = HF_SOFT, [WEAK] = HF_WEAK, [FINALIZER] = HF_FINALIZER, [PHANTOM] = HF_PHANTOM};
    if (field->kind == FIELD_ROOT)
        return walkable_root_edge((enum root_category)field->index, field->root_kind);
    struct hf_edge edge = HF_EDGE_INIT;
    edge.strength = STRENGTHS[field->strength];
    hf_kind link = field->kind == FIELD_RUNTIME ? kind_of_runtime_link(field->name) : 0;
    edge.kind = field->reported_kind ? field->reported_kind : link ? link : KINDS[field->kind];
    edge.name = link || field->name == UNNAMED_FIELD ? NULL : field->name;
    if ((field->kind == FIELD_ELEMENT || field->reported_kind) && field->index != NONE)
        edge.index = (int64_t)field->index;
    /* Beside a reported kind, `declared_in` may be only the holder's own type. */
    bool declared = !field->reported_kind &&
                    (field->kind == FIELD_STATIC || (field->kind == FIELD_INSTANCE && edge.name));
    if (declared && field->declared_in != NONE)
        edge.declared_in = walkable_id(walkable, walkable->heap->types.at[field->declared_in].node);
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

/* NULL unless the node is a class object. Each instance asks this of its class. */
HOT_INLINE const char *name_of_class(const struct walkable *walkable, uint32_t node)
{
    uint32_t type = map_get(&walkable->type_of_class, node);
    return type == NONE ? NULL : heap_type_name(walkable->heap, type);
}

/* JVMTI leaves out the reference that nearly every class has. */
static bool is_base_class(const struct walkable *walkable, uint32_t node)
{
    const char *base = walkable->snapshot->interpreter.language->base_class;
    const char *name = name_of_class(walkable, node);
    return base && name && strcmp(name, base) == 0;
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

static void gather_likeness(struct walkable *walkable, uint32_t shape)
{
    static const hf_role ROLES[] = {
        [ROLE_DATA] = HF_ROLE_DATA,       [ROLE_ARRAY] = HF_ROLE_SEQUENCE,
        [ROLE_HIDDEN] = HF_ROLE_INTERNAL, [ROLE_CLASS] = HF_ROLE_CLASS,
        [ROLE_STACK] = HF_ROLE_STACK,
    };
    const struct heap *heap = walkable->heap;
    uint32_t type = heap->shapes.at[shape].type;
    enum role role = walkable->snapshot->interpreter.roles.at[type];
    walkable->likenesses.at[shape] = (struct likeness){
        .class_name = heap_type_name(heap, type),
        .class_id = walkable_id(walkable, heap->types.at[type].node),
        .bytes = (int64_t)heap->shapes.at[shape].size,
        .class_node = heap->types.at[type].node,
        .role = role < COUNT_OF(ROLES) ? ROLES[role] : HF_ROLE_PLAIN,
    };
    if (heap->reader->is_from_binding) {
        walkable->likenesses.at[shape].class_node = NONE;
        walkable->likenesses.at[shape].role = heap->reader->reported_role(heap, type);
    }
}

HOT_INLINE const struct likeness *likeness_of(struct walkable *walkable, uint32_t node)
{
    uint32_t shape = heap_shape_of(walkable->heap, node);
    if (UNLIKELY(!walkable->likenesses.at[shape].class_name))
        gather_likeness(walkable, shape);
    return &walkable->likenesses.at[shape];
}

/* As in JVMTI, every object refers to its class but a class. */
HOT_INLINE bool report_class(struct walkable *walkable, hf_sink *sink, uint32_t node)
{
    const struct likeness *likeness = likeness_of(walkable, node);
    struct hf_edge edge = HF_EDGE_INIT;
    edge.kind = HF_REF_CLASS;
    return likeness->class_node == NONE ||
           (likeness->role == HF_ROLE_CLASS && name_of_class(walkable, node)) ||
           walkable_report(walkable, sink, &edge, likeness->class_node);
}

/* Walks go mostly in the order of nodes, so the links that follow in a block will be next. */
HOT_INLINE void prefetch_from(struct walkable *walkable, hf_sink *sink, const struct link *link,
                              const struct link *block_end)
{
    const struct link *end = link + MIN(block_end - link, LINKS_AHEAD);
    bool under_way = walkable->prefetched - (uintptr_t)link <= LINKS_AHEAD * sizeof *link;
    for (link = under_way ? (const struct link *)walkable->prefetched : link; link < end; link++) {
        if (link->target - walkable->visited.node + NEARBY_NODES < 2 * NEARBY_NODES)
            continue;
        __builtin_prefetch(&walkable->links.objects.at[link->target]);
        packed_prefetch(&walkable->heap->packed_shape_of, link->target);
        hf_report_coming(sink, link->target);
    }
    walkable->prefetched = (uintptr_t)end;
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
    for (const struct link *link = range.begin; wanted && link < range.end; link++) {
        prefetch_from(walkable, sink, link, range.block_end);
        wanted = report_link(walkable, sink, *link);
    }
    if (wanted && walkable->any_suspended)
        walkable_report_suspended(walkable, sink, node);
    return walkable_status(walkable);
}

static void describe_details(const struct heap *heap, uint32_t node, struct hf_object *object)
{
    struct node_details details = inspect_details(heap, node);
    object->name = known_text(details.name);
    object->file =
        details.file ? details.file : known_text(inspect_details(heap, details.script).name);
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
    const struct likeness *likeness = likeness_of(walkable, node);
    object->class_id = likeness->class_id;
    object->class_name = likeness->class_name;
    object->bytes = likeness->bytes;
    object->role = likeness->role;
    object->length = linked->length == NONE ? HF_UNKNOWN : (int64_t)linked->length;
    if (heap->reader->details_of)
        describe_details(heap, node, object);
    else if (likeness->role == HF_ROLE_CLASS)
        object->name = name_of_class(walkable, node);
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
        if (!hf_report_object(sink, id_of(walkable, node)) || walkable->links.failed)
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

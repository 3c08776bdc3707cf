#include "snapshot/links.h"

#include <string.h>

struct decoding {
    struct links *links;
    uint32_t class_node; /* of the object */
    bool failed;
};

bool links_init(struct links *links, const struct heap *heap)
{
    struct error *error = &links->inspector.error;
    size_t count = heap->totals.object_count;
    inspector_init(&links->inspector, heap);
    return array_resize(&links->objects, count, error) &&
           array_resize(&links->block_starts, count / LINK_BLOCK_LENGTH + 1, error);
}

void links_free(struct links *links)
{
    inspector_free(&links->inspector);
    array_free(&links->objects);
    array_free(&links->block_starts);
    array_free(&links->all);
    array_free(&links->labels);
    map_free(&links->label_by_hash);
}

static bool have_one_label(const struct field *a, const struct field *b)
{
    return a->name == b->name && a->declared_in == b->declared_in && a->kind == b->kind &&
           a->index == b->index && a->strength == b->strength;
}

/* Labels whose hashes collide take the following keys. */
static bool find_label(struct links *links, const struct field *field, uint32_t *label,
                       struct error *error)
{
    if (field->kind == FIELD_ELEMENT && field->strength == STRONG && !field->name &&
        field->index < LABEL_IS_INDEX) {
        *label = LABEL_IS_INDEX | (uint32_t)field->index;
        return true;
    }
    uint64_t key = hash_number((uintptr_t)field->name) ^
                   pair_key(field->declared_in, (uint32_t)field->index << 4);
    for (; (*label = map_get(&links->label_by_hash, key)) != NONE; key++)
        if (have_one_label(&links->labels.at[*label], field))
            return true;
    *label = (uint32_t)links->labels.count;
    return (*label < LABEL_IS_INDEX || fail_memory(error)) &&
           array_push(&links->labels, error, *field) &&
           map_put(&links->label_by_hash, key, *label, error);
}

static bool add_link(void *context, const struct field *field)
{
    struct decoding *decoding = context;
    struct links *links = decoding->links;
    struct error *error = &links->inspector.error;
    if (!heap_is_object(links->inspector.heap, field->target) ||
        (field->target == decoding->class_node && field->kind == FIELD_RUNTIME &&
         strcmp(field->name, "<class>") == 0))
        return true;
    uint32_t label = 0;
    decoding->failed = !find_label(links, field, &label, error) ||
                       !array_push(&links->all, error, (struct link){field->target, label});
    return !decoding->failed;
}

static bool decode_object(struct links *links, uint32_t node, uint64_t block_start)
{
    struct inspector *inspector = &links->inspector;
    const struct heap *heap = inspector->heap;
    const struct type *type = &heap->types.at[heap_type_of(heap, node)];
    struct decoding decoding = {links, type->node, false};
    struct linked_object object = {.length = NONE};
    struct array_info array;
    if (!heap->reader->id_of_node(inspector, node, &object.id))
        return false;
    if (type->kind != TYPE_INSTANCE && inspect_array(inspector, node, &array))
        object.length = (uint32_t)MIN(array.length, NONE);
    inspect_fields(inspector, node, add_link, &decoding);
    uint64_t links_end = links->all.count - block_start;
    object.links_end = (uint32_t)links_end;
    links->objects.at[node] = object;
    return !inspector->failed && !decoding.failed &&
           (links_end <= UINT32_MAX || fail_memory(&inspector->error));
}

bool links_decode_block(struct links *links, uint32_t block)
{
    uint64_t start = links->all.count;
    size_t node = (size_t)block * LINK_BLOCK_LENGTH;
    size_t end = MIN(node + LINK_BLOCK_LENGTH, links->objects.count);
    for (; node < end && !links->inspector.failed; node++)
        links->inspector.failed = !decode_object(links, (uint32_t)node, start);
    links->block_starts.at[block] = links->inspector.failed ? 0 : start + 1;
    return !links->inspector.failed;
}

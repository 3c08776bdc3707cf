#include "sql/references.h"

#include "base/radix_sort.h"
#include "heap/redaction.h"
#include "sql/database.h"

#include <string.h>

/* A node is wide if it passes either. An array that is mostly null passes only the second. */
#define MOST_NARROW_REFERENCES 32
#define MOST_NARROW_BYTES 1024

void wide_nodes_free(struct wide_nodes *wide)
{
    map_free(&wide->by_node);
    array_free(&wide->nodes);
    array_free(&wide->references);
    array_free(&wide->by_target);
    array_free(&wide->by_index);
    array_free(&wide->decoded);
}

struct gathering {
    const struct interpreter *interpreter;
    reference_list *list;
    struct error *error;
    bool failed;
};

static bool gather(void *context, const struct field *field)
{
    struct gathering *gathering = context;
    /* The graph leaves out links to classes that are roots, so the reverse index has only some. */
    if (field->target == NONE || field_is_class_link(field))
        return true;
    bool is_hidden = hides_name(gathering->interpreter, field);
    struct reference reference = {.name = is_hidden ? HIDDEN_NAME : field_table_name(field),
                                  .id = (uint64_t)field->value,
                                  .target = field->target,
                                  .index = is_hidden ? NONE : field_table_index(field),
                                  .ordinal = (uint32_t)gathering->list->count,
                                  .kind = (uint8_t)field->kind,
                                  .strength = (uint8_t)field->strength};
    gathering->failed = !array_push(gathering->list, gathering->error, reference);
    return !gathering->failed;
}

bool references_from(struct database *database, uint32_t source, reference_list *list)
{
    struct gathering gathering = {&database->snapshot->interpreter, list, &database->error, false};
    list->count = 0;
    inspect_fields(&database->scanner, source, gather, &gathering);
    return !gathering.failed && inspector_check(&database->scanner, &database->error);
}

static bool append_keys(u64_array *keys, const reference_list *list, bool by_target,
                        struct error *error)
{
    SCOPED_ARRAY u64_array sorted = {0};
    if (!array_resize(&sorted, list->count, error))
        return false;
    bool in_order = true;
    for (uint32_t i = 0; i < list->count; i++) {
        sorted.at[i] = pair_key(by_target ? list->at[i].target : list->at[i].index, i);
        in_order &= !i || sorted.at[i - 1] < sorted.at[i];
    }
    if (!in_order)
        radix_sort_by_high_half(&sorted, NONE);
    return array_append(keys, sorted.at, sorted.count, error);
}

/* Sets `*node`, or else leaves it NULL and the references in `decoded`. */
static bool decode(struct database *database, uint32_t source, const struct wide_node **node)
{
    struct wide_nodes *wide = &database->wide_nodes;
    reference_list *decoded = &wide->decoded;
    struct error *error = &database->error;
    uint32_t known = map_get(&wide->by_node, source);
    if (known == NONE) {
        if (!references_from(database, source, decoded))
            return false;
        if (decoded->count <= MOST_NARROW_REFERENCES &&
            heap_shallow_size(database->heap, source) <= MOST_NARROW_BYTES)
            return true;
        known = (uint32_t)wide->nodes.count;
        if (!array_push(&wide->nodes, error,
                        (struct wide_node){wide->references.count, decoded->count}) ||
            !array_append(&wide->references, decoded->at, decoded->count, error) ||
            !append_keys(&wide->by_target, decoded, true, error) ||
            !append_keys(&wide->by_index, decoded, false, error) ||
            !map_put(&wide->by_node, source, known, error))
            return false;
    }
    *node = &wide->nodes.at[known];
    return true;
}

bool references_between(struct database *database, uint32_t source, uint32_t target,
                        reference_list *list)
{
    const struct wide_nodes *wide = &database->wide_nodes;
    const struct wide_node *node = NULL;
    list->count = 0;
    if (!decode(database, source, &node))
        return false;
    for (size_t i = 0; !node && i < wide->decoded.count; i++)
        if (wide->decoded.at[i].target == target &&
            !array_push(list, &database->error, wide->decoded.at[i]))
            return false;
    if (!node)
        return true;
    size_t end = node->first + node->count;
    for (size_t i = first_with_high_half(&wide->by_target, node->first, end, target);
         i < end && wide->by_target.at[i] >> 32 == target; i++)
        if (!array_push(list, &database->error,
                        wide->references.at[node->first + (uint32_t)wide->by_target.at[i]]))
            return false;
    return true;
}

/* V8 numbers an object's hidden links as it does its elements, which come first. */
static void keep_first_element(const struct reference *reference, uint32_t index,
                               struct reference *found)
{
    if (reference->kind == FIELD_ELEMENT && reference->index == index &&
        reference->ordinal < found->ordinal)
        *found = *reference;
}

bool references_element(struct database *database, uint32_t source, uint32_t index,
                        struct reference *found)
{
    const struct wide_nodes *wide = &database->wide_nodes;
    const struct wide_node *node = NULL;
    *found = (struct reference){.target = NONE, .ordinal = NONE};
    if (!decode(database, source, &node))
        return false;
    for (size_t i = 0; !node && i < wide->decoded.count; i++)
        keep_first_element(&wide->decoded.at[i], index, found);
    if (!node)
        return true;
    size_t end = node->first + node->count;
    for (size_t i = first_with_high_half(&wide->by_index, node->first, end, index);
         i < end && wide->by_index.at[i] >> 32 == index; i++)
        keep_first_element(&wide->references.at[node->first + (uint32_t)wide->by_index.at[i]],
                           index, found);
    return true;
}

const char *reference_target_id(struct database *database, const struct reference *reference)
{
    return reference->id
               ? ids_write_number(&database->ids, reference->id)
               : ids_write(&database->ids, database_inspector(database), reference->target);
}

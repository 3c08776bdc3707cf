#include "analysis/growth/matching.h"

#include "base/radix_sort.h"

struct sorter {
    struct matching *kinds;
    unsigned side;
    const struct spanning_tree *spanning;
    struct error *error;

    u64_array children;   /* of the holder in hand: pair_key(node, index among them), sorted */
    u64_array field_keys; /* by that index; 0 if no named field refers to the child */
    u32_array kind_of;    /* for each child of each holder */
};

static void sorter_free(struct sorter *sorter)
{
    array_free(&sorter->children);
    array_free(&sorter->field_keys);
    array_free(&sorter->kind_of);
}

void matching_free(struct matching *kinds)
{
    array_free(&kinds->list);
    map_free(&kinds->by_key);
    array_free(&kinds->members[0]);
    array_free(&kinds->members[1]);
}

static bool note_field(void *context, const struct field *field)
{
    struct sorter *sorter = context;
    const u64_array *children = &sorter->children;
    /* Unless the runtime keeps the link, a name in brackets stands for any that the dump lacks. */
    if (field->target == NONE || !field->name || field->kind == FIELD_KEY ||
        (*field->name == '<' && field->kind != FIELD_RUNTIME))
        return true;
    size_t at = first_with_high_half(children, 0, children->count, field->target);
    if (at < children->count && children->at[at] >> 32 == field->target) {
        uint64_t *key = &sorter->field_keys.at[(uint32_t)children->at[at]];
        *key = *key ? *key : hash_number(hash_string(field->name)) | 1;
    }
    return true;
}

/* Leaves `field_keys` empty if the holder has only elements. */
static bool read_field_names(struct sorter *sorter, uint32_t place)
{
    const struct spanning_tree *spanning = sorter->spanning;
    uint32_t node = spanning->node.at[place];
    enum role role = role_of_node(spanning->interpreter, node);
    sorter->children.count = sorter->field_keys.count = 0;
    if (role == ROLE_ARRAY || role == ROLE_COLLECTION || !heap_is_object(spanning->heap, node) ||
        node == spanning->heap->graph.root)
        return true;
    FOR_EACH_HELD (child, spanning, place) {
        uint64_t pair = pair_key(spanning->node.at[child], (uint32_t)sorter->children.count);
        if (!array_push(&sorter->children, sorter->error, pair) ||
            !array_push(&sorter->field_keys, sorter->error, 0))
            return false;
    }
    radix_sort_by_high_half(&sorter->children, graph_node_count(&spanning->heap->graph));
    if (sorter->children.count)
        inspect_fields(&spanning->interpreter->inspector, node, note_field, sorter);
    return true;
}

/* For a class, a scope or a frame; 0 for anything else. */
static uint64_t own_name_key(const struct spanning_tree *spanning, uint32_t node, uint32_t type)
{
    const struct heap *heap = spanning->heap;
    enum role role = spanning->interpreter->roles.at[type];
    uint32_t defined = role == ROLE_CLASS ? heap_type_of_class_object(heap, node) : NONE;
    if (defined != NONE)
        return hash_number(spanning->type_key.at[defined] + 1) | 1;
    /* A new release may be in another folder, or be served from another port. */
    const struct module_scope *scope = scope_at(spanning->interpreter, node);
    if (scope)
        return hash_string(file_name_of(scope->name)) | 1;
    const struct frame *frame = heap_frame(heap, node);
    const struct site *site = frame ? heap_frame_site(heap, frame) : NULL;
    if (!site)
        return 0;
    SCOPED_TEXT struct text name = {0};
    add_lasting_name(spanning->interpreter->language, heap_name(heap, site->class_name), true,
                     &name);
    text_add(&name, heap_name(heap, site->method));
    return hash_string(text_string(&name)) | 1;
}

/* The program's globals are told from the runtime's own roots of the same class. */
static bool is_global(const struct heap *heap, uint32_t node)
{
    for (size_t i = heap_first_root_to(heap, heap->graph.root, node);
         i < heap->roots.count && heap->roots.at[i].node == node; i++)
        if (heap->roots.at[i].category == ROOT_GLOBAL)
            return true;
    return false;
}

static bool count_child(struct sorter *sorter, uint32_t place, uint64_t field_key, bool from_root)
{
    const struct spanning_tree *spanning = sorter->spanning;
    struct matching *kinds = sorter->kinds;
    uint32_t node = spanning->node.at[place];
    uint32_t type = heap_type_of(spanning->heap, node);
    uint64_t name_key = own_name_key(spanning, node, type);
    name_key = name_key ? name_key : field_key;
    uint64_t key =
        name_key ? name_key
                 : spanning->type_key.at[type] + (from_root && is_global(spanning->heap, node));
    uint32_t index = map_get(&kinds->by_key, key);
    if (index == NONE) {
        index = (uint32_t)kinds->list.count;
        if (!map_put(&kinds->by_key, key, index, sorter->error) ||
            !array_push(&kinds->list, sorter->error,
                        (struct matched_kind){.key = key, .named = name_key != 0}))
            return false;
    }
    struct share *share = &kinds->list.at[index].in[sorter->side];
    uint64_t weight = spanning->weight.at[place];
    if (!share->count++ || weight > share->most) {
        share->most = weight;
        share->type = type;
    }
    share->weight += weight;
    return array_push(&sorter->kind_of, sorter->error, index);
}

static bool list_members(struct sorter *sorter, struct group holders)
{
    struct matching *kinds = sorter->kinds;
    u32_array *members = &kinds->members[sorter->side];
    if (!array_resize(members, sorter->kind_of.count, sorter->error))
        return false;
    size_t next = 0;
    for (size_t i = 0; i < kinds->list.count; i++) {
        struct share *share = &kinds->list.at[i].in[sorter->side];
        share->first = next;
        next += share->count;
        share->count = 0;
    }
    next = 0;
    for (size_t i = 0; i < holders.count; i++)
        FOR_EACH_HELD (child, sorter->spanning, holders.places[i]) {
            struct share *share = &kinds->list.at[sorter->kind_of.at[next++]].in[sorter->side];
            members->at[share->first + share->count++] = child;
        }
    return true;
}

bool matching_add(struct matching *kinds, unsigned side, const struct spanning_tree *spanning,
                  struct group holders, struct error *error)
{
    SCOPED(sorter_free) struct sorter sorter = {kinds, side, spanning, .error = error};
    for (size_t i = 0; i < holders.count; i++) {
        if (!read_field_names(&sorter, holders.places[i]))
            return false;
        size_t index = 0;
        bool from_root = spanning->node.at[holders.places[i]] == spanning->heap->graph.root;
        FOR_EACH_HELD (child, spanning, holders.places[i])
            if (!count_child(&sorter, child,
                             sorter.field_keys.count ? sorter.field_keys.at[index++] : 0,
                             from_root))
                return false;
    }
    return list_members(&sorter, holders);
}

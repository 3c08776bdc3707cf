#include "analysis/growth/class_history.h"

#include "analysis/class_totals.h"
#include "base/radix_sort.h"

/* In one process an object may change its class, as when a string is flattened, but few do. */
#define MOST_CHANGED_SHARE 0.1

void class_history_free(struct class_history *history)
{
    array_free(&history->names.chars);
    map_free(&history->names.by_hash);
    map_free(&history->class_of_name);
    array_free(&history->name);
    array_free(&history->amounts);
    array_free(&history->turnovers);
    array_free(&history->new_nodes);
}

static bool find_class(struct class_history *history, const char *text, uint32_t *class,
                       struct error *error)
{
    uint32_t name = 0;
    if (!names_intern(&history->names, text, &name, error))
        return false;
    *class = map_get(&history->class_of_name, name);
    if (*class != NONE)
        return true;
    *class = (uint32_t)history->name.count;
    return map_put(&history->class_of_name, name, *class, error) &&
           array_push(&history->name, error, name) &&
           array_resize(&history->amounts, history->name.count * history->dump_count, error);
}

bool count_classes(struct class_history *history, size_t dump, const struct spanning_tree *spanning,
                   const struct tree *tree, unsigned threads, struct type_classes *classes,
                   struct error *error)
{
    const struct heap *heap = spanning->heap;
    SCOPED_TEXT struct text name = {0};
    SCOPED_ARRAY u32_array group_of_type = {0};
    SCOPED_ARRAY group_totals totals = {0};
    classes->spanning = spanning;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        uint32_t class = 0;
        text_clear(&name);
        add_lasting_name(spanning->interpreter->language, heap_type_name(heap, type), false, &name);
        if (!text_check(&name, error) || !find_class(history, text_string(&name), &class, error) ||
            !array_push(&classes->class_of_type, error, class) ||
            !array_push(&group_of_type, error, class + 1))
            return false;
    }
    if (!total_groups(heap, tree, group_of_type.at, (uint32_t)history->name.count + 1, threads,
                      &totals, error))
        return false;
    for (size_t class = 0; class < history->name.count; class ++)
        history->amounts.at[class * history->dump_count + dump] = totals.at[class + 1].reachable;
    return true;
}

bool copy_classes(struct class_history *history, size_t dump, const struct class_history *other,
                  const struct amount *amounts, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t class = 0;
        if (!find_class(history, names_get(&other->names, other->name.at[i]), &class, error))
            return false;
        history->amounts.at[class * history->dump_count + dump] = amounts[i];
    }
    return true;
}

struct id_lists {
    const struct type_classes *of[2];
    u64_array pairs[2]; /* pair_key(id, node), sorted */
    bool too_wide[2];
};

static void id_lists_free(struct id_lists *lists)
{
    array_free(&lists->pairs[0]);
    array_free(&lists->pairs[1]);
}

static bool list_ids(void *context, unsigned worker, size_t side, struct error *error)
{
    (void)worker;
    struct id_lists *lists = context;
    struct inspector *inspector = &lists->of[side]->spanning->interpreter->inspector;
    const struct heap *heap = inspector->heap;
    uint64_t largest = 0;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        uint64_t id = 0;
        if (!heap_shallow_size(heap, node) || !heap->reader->id_of_node(inspector, node, &id))
            continue;
        largest = MAX(largest, id);
        if (!array_push(&lists->pairs[side], error, pair_key((uint32_t)id, node)))
            return false;
    }
    /* Such ids are addresses, which a collector changes. */
    lists->too_wide[side] = largest > UINT32_MAX;
    radix_sort_by_high_half(&lists->pairs[side], (uint32_t)MIN(largest, UINT32_MAX));
    return true;
}

static uint32_t class_of(const struct type_classes *classes, uint64_t pair)
{
    return classes->class_of_type.at[heap_type_of(classes->spanning->heap, (uint32_t)pair)];
}

static uint64_t family_of(const struct type_classes *classes, uint64_t pair)
{
    return classes->spanning->type_key.at[heap_type_of(classes->spanning->heap, (uint32_t)pair)];
}

static void count_object(struct amount *amount, const struct type_classes *classes, uint64_t pair)
{
    amount->count++;
    amount->bytes += heap_shallow_size(classes->spanning->heap, (uint32_t)pair);
}

static bool group_new_nodes(struct class_history *history, const struct type_classes *last,
                            const u64_array *added, struct error *error)
{
    if (!array_resize(&history->new_nodes, added->count, error))
        return false;
    size_t end = 0;
    for (size_t class = 0; class < history->turnovers.count; class ++) {
        end += history->turnovers.at[class].added.count;
        history->turnovers.at[class].first_new = end;
    }
    for (size_t i = added->count; i-- > 0;)
        history->new_nodes.at[--history->turnovers.at[class_of(last, added->at[i])].first_new] =
            (uint32_t)added->at[i];
    return true;
}

bool compare_ids(struct class_history *history, const struct type_classes *first,
                 const struct type_classes *last, unsigned threads, struct error *error)
{
    SCOPED(id_lists_free) struct id_lists lists = {.of = {first, last}};
    if (!parallel_for(threads, 2, list_ids, &lists, error))
        return false;
    if (lists.too_wide[0] || lists.too_wide[1])
        return true;
    if (!array_resize(&history->turnovers, history->name.count, error))
        return false;

    const u64_array *old = &lists.pairs[0];
    u64_array *new = &lists.pairs[1]; /* its front, once read, takes the added ones */
    struct turnover *turnovers = history->turnovers.at;
    size_t added = 0;
    size_t shared = 0;
    size_t changed = 0;
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        uint64_t old_id = i < old->count ? old->at[i] >> 32 : UINT64_MAX;
        uint64_t new_id = j < new->count ? new->at[j] >> 32 : UINT64_MAX;
        if (old_id < new_id) {
            count_object(&turnovers[class_of(first, old->at[i])].removed, first, old->at[i]);
        } else if (new_id < old_id) {
            count_object(&turnovers[class_of(last, new->at[j])].added, last, new->at[j]);
            new->at[added++] = new->at[j];
        } else {
            shared++;
            changed += family_of(first, old->at[i]) != family_of(last, new->at[j]);
        }
        i += old_id <= new_id;
        j += new_id <= old_id;
    }
    new->count = added;
    if (!shared || (double)changed > MOST_CHANGED_SHARE * (double)shared)
        history->turnovers.count = 0;
    return !history->turnovers.count || group_new_nodes(history, last, new, error);
}

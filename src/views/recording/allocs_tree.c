#include "views/recording/allocs_tree.h"

#include <string.h>

/* Past this, the smaller stacks count only toward the frames that they share with the larger. */
#define MOST_NODES 10000

struct grower {
    struct answer *answer;
    size_t node_count;
    bool failed;
};

static int most_bytes_first(const void *left, const void *right)
{
    const struct survivors *a = *(const struct survivors *const *)left;
    const struct survivors *b = *(const struct survivors *const *)right;
    return a->live_bytes != b->live_bytes ? COMPARE(b->live_bytes, a->live_bytes)
           : a->allocated_bytes != b->allocated_bytes
               ? COMPARE(b->allocated_bytes, a->allocated_bytes)
               : COMPARE(a, b);
}

static void add_to(json_t *node, const char *key, double bytes)
{
    json_integer_set(json_object_get(node, key),
                     (json_int_t)MIN((double)change_at(node, key) + bytes + 0.5, 0x1p62));
}

/* Returns the list of the node's children; NULL if there is no room for it, or on failure. */
static json_t *charge(struct grower *grower, json_t *list, const char *name,
                      const struct survivors *row)
{
    size_t i = 0;
    while (i < json_array_size(list) &&
           strcmp(string_at(json_array_get(list, i), "name"), name) != 0)
        i++;
    if (i == json_array_size(list) && grower->node_count++ < MOST_NODES)
        grower->failed |= !answer_add_row(grower->answer, list,
                                          json_pack("{ss si si s[]}", "name", name, "live_bytes", 0,
                                                    "allocated_bytes", 0, "children"));
    json_t *node = json_array_get(list, i);
    add_to(node, "live_bytes", row->live_bytes);
    add_to(node, "allocated_bytes", row->allocated_bytes);
    return json_object_get(node, "children");
}

bool add_allocation_tree(struct answer *answer, struct opened_recording *opened,
                         const struct survival *survival)
{
    struct grower grower = {.answer = answer};
    SCOPED_ARRAY ARRAY(const struct survivors *) rows = {0};
    json_t *tree = answer_new_list(answer, answer->result, "tree");
    if (!tree || !array_resize(&rows, survival->rows.count, answer->error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        rows.at[i] = &survival->rows.at[i];
    array_sort(&rows, most_bytes_first);
    for (size_t i = 0; i < rows.count && !grower.failed; i++) {
        const struct survivors *row = rows.at[i];
        const json_t *stack = name_stack(&opened->namer, row->stack, answer->error);
        if (!stack)
            return false;
        const char *class_name = defined_name(&opened->recorded.definitions, row->class_name);
        json_t *list = charge(&grower, tree, *class_name ? class_name : "(any type)", row);
        for (size_t depth = 0; list && depth < MIN(json_array_size(stack), MAX_DEPTH); depth++)
            list = charge(&grower, list, string_at(json_array_get(stack, depth), "function"), row);
    }
    return !grower.failed;
}

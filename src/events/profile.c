#include "events/profile.h"

/* A frame's mark is its node, or else one of these. */
#define ABOVE_TREE NONE
#define BELOW_TREE (NONE - 1)

void profile_free(struct profile *profile)
{
    array_free(&profile->methods);
    array_free(&profile->nodes);
    map_free(&profile->method_rows);
    map_free(&profile->children);
    map_free(&profile->open_outside_tree);
}

static bool find_method_row(struct profile *profile, hf_method method, uint32_t *row,
                            struct error *error)
{
    *row = map_get(&profile->method_rows, method);
    return *row != NONE ||
           (map_put(&profile->method_rows, method, *row = (uint32_t)profile->methods.count,
                    error) &&
            array_push(&profile->methods, error, (struct call_totals){.method = method}));
}

static bool is_on_path(const struct profile *profile, uint32_t node, hf_method method)
{
    while (node != NONE && profile->nodes.at[node].totals.method != method)
        node = profile->nodes.at[node].parent;
    return node != NONE;
}

static bool add_node(struct profile *profile, uint32_t parent, hf_method method, uint32_t *mark,
                     struct error *error)
{
    struct call_node node = {{.method = method},
                             parent,
                             parent == NONE ? 1 : profile->nodes.at[parent].depth + 1,
                             .last_child = NONE};
    profile->is_tree_full |= profile->nodes.count == MOST_CALL_NODES;
    if (node.depth > DEEPEST_CALL_NODE || profile->is_tree_full) {
        *mark = BELOW_TREE;
        return true;
    }
    node.is_recursive = is_on_path(profile, parent, method);
    *mark = (uint32_t)profile->nodes.count;
    return find_method_row(profile, method, &node.method_row, error) &&
           map_put(&profile->children, pair_key(parent, method), *mark, error) &&
           array_push(&profile->nodes, error, node);
}

HOT_INLINE bool find_node(struct profile *profile, uint32_t parent, hf_method method,
                          uint32_t *mark, struct error *error)
{
    *mark = parent < BELOW_TREE ? profile->nodes.at[parent].last_child : parent;
    if (parent == BELOW_TREE ||
        (*mark != NONE && profile->nodes.at[*mark].totals.method == method) ||
        (parent == ABOVE_TREE && !symbol_matches(profile->filter, method)))
        return true;
    *mark = map_get(&profile->children, pair_key(parent, method));
    if (*mark == NONE && !add_node(profile, parent, method, mark, error))
        return false;
    if (parent != NONE && *mark != BELOW_TREE)
        profile->nodes.at[parent].last_child = *mark;
    return true;
}

HOT_INLINE void add_call(struct call_totals *totals, const struct trace_notice *end, bool is_nested)
{
    uint64_t duration = end->time - end->frame->entered;
    totals->calls += !end->frame->synthetic;
    totals->inferred += end->frame->synthetic;
    totals->unwinds += end->kind == HF_UNWOUND;
    totals->total += is_nested ? 0 : duration;
    totals->self += duration - end->frame->inner_time;
}

/* Whether a frame that has a node, or is above the tree, is of that method. */
static bool is_in_outer_frames(const struct trace_strand *strand, hf_method method)
{
    for (size_t i = 0; i < strand->frames.count && strand->frames.at[i].mark != BELOW_TREE; i++)
        if (strand->frames.at[i].method == method)
            return true;
    return false;
}

static bool take_below_tree(struct profile *profile, const struct trace_notice *notice,
                            struct error *error)
{
    hf_method method = notice->frame->method;
    uint64_t key = pair_key(notice->strand, method);
    uint32_t open = map_get(&profile->open_outside_tree, key);
    open = (open == NONE ? 0 : open) + (notice->kind == HF_ENTERED ? 1 : NONE);
    uint32_t row = 0;
    if (!map_put(&profile->open_outside_tree, key, open, error) ||
        !find_method_row(profile, method, &row, error))
        return false;
    if (notice->kind != HF_ENTERED)
        add_call(&profile->methods.at[row], notice,
                 open || is_in_outer_frames(&profile->trace->strands.at[notice->strand], method));
    return true;
}

bool profile_take(struct profile *profile, struct trace_notice *notice, struct error *error)
{
    struct trace_frame *frame = notice->frame;
    if (notice->kind == HF_ENTERED) {
        bool is_outermost = frame == profile->trace->strands.at[notice->strand].frames.at;
        if (!find_node(profile, is_outermost ? ABOVE_TREE : frame[-1].mark, frame->method,
                       &frame->mark, error))
            return false;
    } else if (frame->mark < BELOW_TREE) {
        struct call_node *node = &profile->nodes.at[frame->mark];
        add_call(&node->totals, notice, false);
        add_call(&profile->methods.at[node->method_row], notice, node->is_recursive);
    }
    return frame->mark != BELOW_TREE || take_below_tree(profile, notice, error);
}

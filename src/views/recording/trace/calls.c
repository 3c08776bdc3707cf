/* A trace's methods and its call tree. */
#include "views/recording/trace/parts.h"

/* As JSON, unless there is a --limit. */
#define USUAL_NODES 10000

static int most_own_time_first(const void *left, const void *right)
{
    const struct call_totals *a = left;
    const struct call_totals *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(a->method, b->method);
}

static json_int_t clamped(uint64_t number)
{
    return (json_int_t)MIN(number, INT64_MAX);
}

static bool describe_totals(struct answer *answer, const struct trace *trace, json_t *row,
                            const struct call_totals *totals)
{
    return row && set_symbol(answer, trace, row, "name", totals->method) &&
           answer_merge(answer, row,
                        json_pack("{sI sI sI sI sI}", "calls", clamped(totals->calls), "unwinds",
                                  clamped(totals->unwinds), "total_ns", clamped(totals->total),
                                  "self_ns", clamped(totals->self), "found_running",
                                  clamped(totals->inferred)));
}

static bool add_methods(struct answer *answer, struct profile *profile)
{
    json_t *list = answer_new_list(answer, answer->result, "methods");
    uint64_t matches = 0;
    uint64_t calls = 0;
    array_sort(&profile->methods, most_own_time_first);
    for (size_t i = 0; list && i < profile->methods.count; i++) {
        const struct call_totals *totals = &profile->methods.at[i];
        if (!symbol_matches(profile->filter, totals->method))
            continue;
        calls += totals->calls;
        if (matches++ < answer->request->limit &&
            !describe_totals(answer, profile->trace, answer_new_row(answer, list), totals))
            return false;
    }
    return list &&
           answer_omit(answer, answer->result, "methods", matches - json_array_size(list)) &&
           answer_set(answer, answer->result, "calls", json_integer(clamped(calls)));
}

struct ranked_node {
    uint64_t total;
    uint32_t node;
};

/* A parent took at least as long as its child and is earlier, so it comes first. */
static int longest_first(const void *left, const void *right)
{
    const struct ranked_node *a = left;
    const struct ranked_node *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->node, b->node);
}

static json_t *children_of(struct answer *answer, json_t *row)
{
    json_t *list = json_object_get(row, "children");
    return list ? list : answer_new_list(answer, row, "children");
}

static bool add_tree(struct answer *answer, const struct profile *profile)
{
    const struct request *request = answer->request;
    SCOPED_ARRAY ARRAY(struct ranked_node) ranked = {0};
    SCOPED_ARRAY ARRAY(json_t *) rows = {0};
    json_t *roots = answer_new_list(answer, answer->result, "tree");
    if (!roots || !array_resize(&rows, profile->nodes.count, answer->error))
        return false;
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        if ((!trace_options(request)->depth ||
             profile->nodes.at[i].depth <= trace_options(request)->depth) &&
            !array_push(&ranked, answer->error,
                        (struct ranked_node){profile->nodes.at[i].totals.total, i}))
            return false;
    array_sort(&ranked, longest_first);
    size_t shown =
        MIN(ranked.count, request->limit_given ? request->limit : MIN(request->limit, USUAL_NODES));
    for (size_t i = 0; i < shown; i++) {
        const struct call_node *node = &profile->nodes.at[ranked.at[i].node];
        json_t *list = node->parent == NONE ? roots : children_of(answer, rows.at[node->parent]);
        json_t *row = rows.at[ranked.at[i].node] = list ? answer_new_row(answer, list) : NULL;
        if (!describe_totals(answer, profile->trace, row, &node->totals))
            return false;
    }
    return answer_omit(answer, answer->result, "tree", profile->nodes.count - shown) &&
           (!profile->is_tree_full ||
            answer_warn(answer, "the call tree is too large to hold, and lacks its later paths; "
                                "narrow it with --method"));
}

bool add_calls(struct answer *answer, struct profile *profile)
{
    return add_methods(answer, profile) && add_tree(answer, profile);
}

static void compose_name(const json_t *row, struct text *text)
{
    text_add(text, string_at(row, "name"));
    text_add(text, number_at(row, "found_running") ? " (found running)" : "");
}

static const struct table_column COLUMNS[] = {
    {"calls", "Calls", CELL_COUNT, NULL},        {"unwinds", "Unwinds", CELL_COUNT, NULL},
    {"total_ns", "Total", CELL_DURATION, NULL},  {"self_ns", "Self", CELL_DURATION, NULL},
    {"name", "Method", CELL_TEXT, compose_name},
};

const struct table METHODS_TABLE = {"methods", COLUMNS, COUNT_OF(COLUMNS)};

void print_calls(struct page *page, const json_t *result)
{
    print_section(page, "Methods, by their own time", &METHODS_TABLE, result);
    print_section(page, "Call tree", &(struct table){"tree", COLUMNS, COUNT_OF(COLUMNS)}, result);
}

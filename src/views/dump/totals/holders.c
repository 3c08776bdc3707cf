#include "analysis/holder_tree/holder_tree.h"
#include "base/quantity.h"
#include "views/dump/objects.h"

#include <string.h>

static bool describe_node(struct answer *answer, json_t *row, const struct holder_tree *holders,
                          const struct holder_node *node)
{
    struct inspector *inspector = &answer->snapshot->interpreter.inspector;
    const char *via = names_get(&holders->names, node->via);
    const char *what = names_get(&holders->names, node->what);
    const char *class =
        node->example == NONE ? NULL : heap_class_name(inspector->heap, node->example);
    return row &&
           answer_merge(
               answer, row,
               json_pack("{ss* ss* ss* ss* sI sI sI sI sf}", "via", *via ? via : NULL, "class",
                         class, "label", class && strcmp(class, what) == 0 ? NULL : what, "id",
                         node->example == NONE ? NULL : inspect_id(inspector, node->example).text,
                         "count", (json_int_t)node->instances, "shallow",
                         (json_int_t)node->own.bytes, "objects", (json_int_t)node->retained.count,
                         "retained", (json_int_t)node->retained.bytes, "share",
                         tree_share(&answer->snapshot->tree, node->retained.bytes))) &&
           (!node->repeats || answer_set(answer, row, "repeats", json_true())) &&
           (!node->is_rest || answer_set(answer, row, "rest", json_true()));
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_HOLDER deep */
static bool add_children(struct answer *answer, struct long_list *list,
                         const struct holder_tree *holders, const struct holder_node *parent)
{
    for (uint32_t i = 0; list->rows && i < parent->child_count; i++) {
        const struct holder_node *node = &holders->nodes.at[parent->first_child + i];
        json_t *row = long_list_new_row(answer, list);
        if (!describe_node(answer, row, holders, node))
            return false;
        if (!node->child_count)
            continue;
        struct long_list children = answer_long_list(answer, row, "children");
        if (!add_children(answer, &children, holders, node))
            return false;
    }
    return list->rows;
}

static bool build(struct answer *answer)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(holder_tree_free) struct holder_tree holders = {0};
    struct holder_limits limits = {MIN(answer->request->limit, UINT32_MAX) + 1, 0};
    if (!holder_tree_build(&holders, &snapshot->interpreter, &snapshot->tree, limits,
                           answer->work->threads, answer->error))
        return false;
    struct amount all = holders.nodes.at[0].retained;
    if (!answer_merge(
            answer, answer->result,
            json_pack("{sI sI}", "objects", (json_int_t)all.count, "bytes", (json_int_t)all.bytes)))
        return false;
    struct long_list list = answer_long_list(answer, answer->result, "holders");
    uint64_t outside = holders.nodes.at[0].own.bytes;
    if (outside &&
        !answer_set(answer, answer->result, "outside_objects", json_integer((json_int_t)outside)))
        return false;
    return add_children(answer, &list, &holders, holders.nodes.at);
}

static const struct table_column COLUMNS[] = {
    {"retained", "Retained", CELL_SIZE, NULL},
    {"share", "Share", CELL_SHARE, NULL},
    {"count", "Count", CELL_COUNT, NULL},
    {"shallow", NULL, CELL_SIZE, NULL},
    {"id", "Largest", CELL_ID, NULL},
    {"via", NULL, CELL_TEXT, NULL},
    {"class", "Holder", CELL_TEXT, compose_object},
    {"label", NULL, CELL_TEXT, NULL},
};

static const struct table TABLE = {"holders", COLUMNS, COUNT_OF(COLUMNS)};

static void print(struct page *page, const struct answer *answer)
{
    const json_t *first = json_array_get(json_object_get(answer->result, "holders"), 0);
    table_print(page, &TABLE, answer->result);
    if (json_object_get(answer->result, "outside_objects")) {
        page_printf(page, STYLE_PLAIN, "%s more is native memory, which is in no object.",
                    readable_size(number_at(answer->result, "outside_objects")).text);
        page_newline(page);
    }
    if (*string_at(first, "id"))
        print_next(page, answer, "show", string_at(first, "id"));
}

static const char *const EXAMPLES[] = {
    "app.hprof",
    "the shape of the whole heap, in thirty rows",
    NULL,
};

const struct view HOLDERS_VIEW = {
    .name = "holders",
    .summary = "retained memory by field and class, as one tree",
    .description =
        "Shows the dominator tree with similar objects merged. Objects of one class that are held "
        "by the same field are one row, and (shared) marks those that no single field holds. "
        "--limit counts the rows of the whole tree. Smaller rows are added up as (the rest).",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    .default_limit = 30,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
    .table = &TABLE,
};

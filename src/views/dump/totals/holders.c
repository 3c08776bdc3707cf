#include "analysis/holder_tree/holder_tree.h"
#include "base/quantity.h"
#include "views/dump/objects.h"

#include <string.h>

/* Each node's row, by its index. */
typedef ARRAY(json_t *) row_list;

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

static bool build(struct answer *answer)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(holder_tree_free) struct holder_tree holders = {0};
    SCOPED_ARRAY row_list rows = {0};
    struct holder_limits limits = {MIN(answer->request->limit, MAX_ROWS - 1) + 1, 0};
    if (!holder_tree_build(&holders, &snapshot->interpreter, &snapshot->tree, limits,
                           answer->work->threads, answer->error) ||
        !array_resize(&rows, holders.nodes.count, answer->error))
        return false;
    struct amount all = holders.nodes.at[0].retained;
    rows.at[0] = answer->result;
    if (!answer_merge(answer, answer->result,
                      json_pack("{sI sI s[]}", "objects", (json_int_t)all.count, "bytes",
                                (json_int_t)all.bytes, "holders")))
        return false;
    uint64_t outside = holders.nodes.at[0].own.bytes;
    if (outside &&
        !answer_set(answer, answer->result, "outside_objects", json_integer((json_int_t)outside)))
        return false;
    for (size_t i = 1; i < holders.nodes.count; i++) {
        const struct holder_node *node = &holders.nodes.at[i];
        json_t *parent = rows.at[node->parent];
        json_t *list = json_object_get(parent, node->parent ? "children" : "holders");
        if ((!list && !(list = answer_new_list(answer, parent, "children"))) ||
            !describe_node(answer, rows.at[i] = answer_new_row(answer, list), &holders, node))
            return false;
    }
    return true;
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

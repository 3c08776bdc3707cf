#include "views/dump/diff/parts.h"

#include <string.h>

#define NEW_IDS_LISTED 10

struct class_change {
    const char *name;
    size_t class;
    int64_t count;
    int64_t bytes;
    bool steady;
};

static int by_growth(const void *left, const void *right)
{
    const struct class_change *a = left;
    const struct class_change *b = right;
    if (a->steady != b->steady)
        return COMPARE(b->steady, a->steady);
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

static bool describe_turnover(struct answer *answer, json_t *row,
                              const struct class_history *history, const struct turnover *turnover)
{
    if (!answer_merge(answer, row,
                      json_pack("{sI sI sI sI}", "added", (json_int_t)turnover->added.count,
                                "removed", (json_int_t)turnover->removed.count, "added_bytes",
                                (json_int_t)turnover->added.bytes, "removed_bytes",
                                (json_int_t)turnover->removed.bytes)))
        return false;
    json_t *ids = answer_new_list(answer, row, "new_ids");
    for (size_t i = 0; ids && i < MIN(turnover->added.count, NEW_IDS_LISTED); i++)
        if (!answer_add_row(answer, ids,
                            json_string(inspect_id(&answer->snapshot->interpreter.inspector,
                                                   history->new_nodes.at[turnover->first_new + i])
                                            .text)))
            return false;
    return ids;
}

static bool describe_change(struct answer *answer, json_t *row, const struct class_history *history,
                            const struct class_change *change)
{
    const struct amount *amounts = class_amounts(history, change->class);
    const struct amount *last = &amounts[history->dump_count - 1];
    if (!row || !answer_merge(answer, row,
                              json_pack("{ss sI sI sI sI}", "name", change->name, "count_change",
                                        (json_int_t)change->count, "shallow_change",
                                        (json_int_t)change->bytes, "count", (json_int_t)last->count,
                                        "shallow", (json_int_t)last->bytes)))
        return false;
    json_t *counts = answer_new_list(answer, row, "counts");
    json_t *sizes = counts ? answer_new_list(answer, row, "sizes") : NULL;
    for (size_t i = 0; sizes && i < history->dump_count; i++)
        if (!answer_add_row(answer, counts, json_integer((json_int_t)amounts[i].count)) ||
            !answer_add_row(answer, sizes, json_integer((json_int_t)amounts[i].bytes)))
            return false;
    return sizes &&
           (history->dump_count == 2 ||
            answer_set(answer, row, "steady", json_boolean(change->steady))) &&
           (!history->turnovers.count ||
            describe_turnover(answer, row, history, &history->turnovers.at[change->class]));
}

bool describe_class_changes(struct answer *answer, const struct class_history *history)
{
    SCOPED_ARRAY ARRAY(struct class_change) changes = {0};
    size_t last = history->dump_count - 1;
    for (size_t class = 0; class < history->name.count; class ++) {
        const struct amount *amounts = class_amounts(history, class);
        struct class_change change = {names_get(&history->names, history->name.at[class]), class,
                                      (int64_t)(amounts[last].count - amounts->count),
                                      (int64_t)(amounts[last].bytes - amounts->bytes),
                                      trend_in(answer, &amounts->bytes, sizeof *amounts,
                                               history->dump_count) == TREND_STEADY};
        bool renewed = history->turnovers.count && history->turnovers.at[class].added.count;
        if ((change.count || change.bytes || renewed) &&
            !array_push(&changes, answer->error, change))
            return false;
    }
    array_sort(&changes, by_growth);
    size_t shown = MIN(changes.count, answer->request->limit);
    struct long_list list = answer_long_list(answer, answer->result, "classes");
    for (size_t i = 0; list.rows && i < shown; i++)
        if (!describe_change(answer, long_list_new_row(answer, &list), history, &changes.at[i]))
            return false;
    return list.rows &&
           (shown == changes.count ||
            answer_set(answer, answer->result, "omitted",
                       json_pack("{sI}", "rows", (json_int_t)(changes.count - shown))));
}

static void compose_trend(const json_t *row, struct text *text)
{
    text_add(text, json_is_true(json_object_get(row, "steady")) ? "steady" : "");
}

static const struct table_column COLUMNS[] = {
    {"shallow_change", "growth", CELL_SIZE_CHANGE, NULL},
    {"count_change", "objects", CELL_COUNT_CHANGE, NULL},
    {"added", "new", CELL_COUNT, NULL},
    {"removed", "gone", CELL_COUNT, NULL},
    {"shallow", "size now", CELL_SIZE, NULL},
    {"count", NULL, CELL_COUNT, NULL},
    {"steady", "trend", CELL_TEXT, compose_trend},
    {"name", "class", CELL_TEXT, NULL},
};

const struct table CLASS_CHANGES = {"classes", COLUMNS, COUNT_OF(COLUMNS)};

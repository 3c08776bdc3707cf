#include "waste/waste.h"

#include "base/quantity.h"
#include "heap/elements.h"
#include "views/dump/objects.h"
#include "views/dump/values.h"

#include <inttypes.h>
#include <string.h>

/* Without --limit: how many values are listed, and the least share of the saving in a row. */
#define USUAL_VALUES 5
#define SMALLEST_SHARE 0.001

/* Of a duplicated value. */
#define SHOWN_CHARACTERS 60
#define SHOWN_NUMBERS 8
#define SHOWN_REFERENCES 3

static const struct {
    const char *key;
    const char *title;
    const char *adjective;
} KINDS[WASTE_KIND_COUNT] = {
    [WASTE_STRINGS] = {"duplicate_strings", "duplicate strings", "duplicate"},
    [WASTE_ARRAYS] = {"duplicate_arrays", "duplicate arrays", "duplicate"},
    [WASTE_EMPTY] = {"empty_collections", "empty collections", "empty"},
    [WASTE_SPARSE] = {"sparse_collections", "sparse collections", "sparse"},
    [WASTE_BOXES] = {"boxed_numbers", "boxed numbers", "boxed"},
    [WASTE_SLICES] = {"sliced_strings", "slices of long strings", "sliced"},
};

static bool add_kinds(struct answer *answer, const struct waste *waste)
{
    json_t *kinds = json_object();
    uint64_t saving = 0;
    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++)
        saving += waste->totals[kind].saving.bytes;
    if (!answer_merge(answer, answer->result,
                      json_pack("{sI sI so}", "bytes",
                                (json_int_t)tree_reachable(&answer->snapshot->tree).bytes, "saving",
                                (json_int_t)saving, "kinds", kinds)))
        return false;
    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++) {
        const struct waste_total *total = &waste->totals[kind];
        if (!total->applies)
            continue;
        SCOPED_TEXT struct text note = {0};
        text_add(&note, total->limit ? total->limit : "");
        if (kind == WASTE_STRINGS && waste->uncompared.count)
            text_printf(&note, "%snot compared, for lack of their whole text: %s in %s string%s",
                        total->limit ? "; " : "", readable_size(waste->uncompared.bytes).text,
                        readable_count(waste->uncompared.count).text,
                        plural(waste->uncompared.count));
        json_t *row = total->hidden
                          ? json_pack("{sn sn ss}", "count", "saving", "note", total->hidden)
                          : json_pack("{sI sI}", "count", (json_int_t)total->saving.count, "saving",
                                      (json_int_t)total->saving.bytes);
        if (!answer_set(answer, kinds, KINDS[kind].key, row) ||
            (!total->hidden && !answer_set_text(answer, row, "note", &note)))
            return false;
    }
    return true;
}

static bool add_value(struct answer *answer, const struct field *field, struct text *text)
{
    json_auto_t *row = json_object();
    if (!describe_value(answer, row, field, SHOWN_CHARACTERS))
        return false;
    compose_value(row, text);
    return true;
}

/* A string or an array, as `show` would write its start. */
static bool add_sample(struct answer *answer, uint32_t node, struct text *text)
{
    struct snapshot *snapshot = answer->snapshot;
    struct inspector *inspector = &snapshot->interpreter.inspector;
    struct array_info array;
    if (!inspect_array(inspector, node, &array) || array.offset == NO_CONTENTS)
        return add_value(answer, &(struct field){.target = node}, text);
    const char *name = spoken_name(snapshot, heap_class_name(&snapshot->heap, node));
    const char *brackets = strchrnul(name, '[');
    text_printf(text, "%.*s[%" PRIu64 "%s", (int)(brackets - name), name, array.length,
                *brackets ? brackets + 1 : "]");
    size_t shown =
        MIN(array.length, array.type == VALUE_REFERENCE ? SHOWN_REFERENCES : SHOWN_NUMBERS);
    struct field element;
    for (size_t i = 0; i < shown && inspect_element(inspector, &array, i, &element); i++) {
        text_add(text, i ? ", " : " {");
        if (!add_value(answer, &element, text))
            return false;
    }
    if (shown)
        text_add(text, shown < array.length ? ", ...}" : "}");
    return true;
}

static bool describe_copies(struct answer *answer, json_t *row,
                            const struct duplicated_value *value)
{
    SCOPED_TEXT struct text sample = {0};
    return add_sample(answer, value->kept, &sample) &&
           answer_set_text(answer, row, "value", &sample) &&
           answer_set(answer, row, "copies", json_integer(value->copies));
}

static json_t *add_item(struct answer *answer, struct long_list *list, enum waste_kind kind,
                        uint32_t node, uint64_t saving)
{
    struct snapshot *snapshot = answer->snapshot;
    json_t *row = json_pack("{ss sI ss ss}", "kind", KINDS[kind].key, "saving", (json_int_t)saving,
                            "class", heap_class_name(&snapshot->heap, node), "id",
                            inspect_id(&snapshot->interpreter.inspector, node).text);
    return long_list_add(answer, list, row) ? row : NULL;
}

static bool add_row(struct answer *answer, struct long_list *list, const struct waste *waste,
                    const struct waste_row *found)
{
    SCOPED_TEXT struct text holder = {0};
    add_place(&waste->places, &answer->snapshot->interpreter, found->place, &holder);
    json_t *row = add_item(answer, list, found->kind, found->example, found->saving.bytes);
    return row && answer_set(answer, row, "count", json_integer((json_int_t)found->saving.count)) &&
           answer_set_text(answer, row, "holder", &holder) &&
           (found->value == NONE || describe_copies(answer, row, &waste->values.at[found->value]));
}

static bool is_too_small(const struct answer *answer, uint64_t saving)
{
    return !answer->request->limit_given &&
           share_of(saving, number_at(answer->result, "saving")) < SMALLEST_SHARE;
}

static bool add_rows(struct answer *answer, const struct waste *waste)
{
    size_t shown = MIN(waste->rows.count, answer->request->limit);
    while (shown > 1 && is_too_small(answer, waste->rows.at[shown - 1].saving.bytes))
        shown--;
    struct long_list list = answer_long_list(answer, answer->result, "waste");
    if (!list.rows)
        return false;
    uint64_t rest = 0;
    for (size_t i = 0; i < waste->rows.count; i++) {
        if (i < shown && !add_row(answer, &list, waste, &waste->rows.at[i]))
            return false;
        rest += i < shown ? 0 : waste->rows.at[i].saving.bytes;
    }
    return shown == waste->rows.count ||
           answer_set(answer, answer->result, "omitted",
                      json_pack("{sI sI}", "rows", (json_int_t)(waste->rows.count - shown),
                                "saving", (json_int_t)rest));
}

static bool add_values(struct answer *answer, const struct waste *waste)
{
    const struct request *request = answer->request;
    SCOPED_ARRAY u32_array ranked = {0};
    struct long_list list = answer_long_list(answer, answer->result, "values");
    if (!list.rows || !rank_values(waste, request->limit_given ? request->limit : USUAL_VALUES,
                                   &ranked, answer->error))
        return false;
    for (size_t i = 0; i < ranked.count; i++) {
        const struct duplicated_value *value = &waste->values.at[ranked.at[i]];
        if (is_too_small(answer, value->saving))
            break;
        json_t *row = add_item(answer, &list, value->kind, value->kept, value->saving);
        if (!row || !describe_copies(answer, row, value))
            return false;
    }
    return true;
}

static bool build(struct answer *answer)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(waste_free) struct waste waste = {0};
    return find_waste(&snapshot->interpreter, &snapshot->tree, answer->work, &waste,
                      answer->error) &&
           add_kinds(answer, &waste) && add_rows(answer, &waste) && add_values(answer, &waste);
}

/* Sizes are set against the right of a column, and the rest of the line wraps beside it. */
static void begin_line(struct page *page, enum style style, const char *size)
{
    const size_t width = strlen("1023 MiB");
    page_indent(page, width - MIN(strlen(size), width));
    page_write(page, style, size);
    page_indent(page, width + 2);
}

static void print_kind(struct page *page, enum waste_kind kind, const json_t *total)
{
    if (!total)
        return;
    bool hidden = json_is_null(json_object_get(total, "saving"));
    begin_line(page, hidden ? STYLE_FAINT : STYLE_PLAIN,
               hidden ? "unknown" : readable_size(number_at(total, "saving")).text);
    page_write(page, STYLE_PLAIN, KINDS[kind].title);
    if (!hidden)
        page_printf(page, STYLE_PLAIN, " (%s)", readable_count(number_at(total, "count")).text);
    if (json_object_get(total, "note"))
        page_printf(page, STYLE_FAINT, "; %s", string_at(total, "note"));
    page_newline(page);
}

static void print_row(struct page *page, const struct snapshot *snapshot, const json_t *row)
{
    enum waste_kind kind = 0;
    while (strcmp(KINDS[kind].key, string_at(row, "kind")) != 0)
        kind++;
    uint64_t count = number_at(row, "count");
    const char *noun = spoken_name(snapshot, string_at(row, "class"));
    /* V8's names for strings and numbers are in brackets. */
    bool common_noun = kind == WASTE_STRINGS || *noun == '(';
    if (common_noun)
        noun = kind == WASTE_STRINGS || kind == WASTE_SLICES ? "string" : "number";
    begin_line(page, STYLE_STRONG, readable_size(number_at(row, "saving")).text);
    page_printf(page, STYLE_PLAIN, "%s %s %s%s in ", readable_count(count).text,
                KINDS[kind].adjective, noun, common_noun ? plural(count) : "");
    page_write(page, STYLE_ACCENT, string_at(row, "holder"));
    page_newline(page);
    if (!json_object_get(row, "value"))
        return;
    begin_line(page, STYLE_PLAIN, "");
    page_printf(page, STYLE_FAINT, "such as %s (%s copies)", string_at(row, "value"),
                readable_count(number_at(row, "copies")).text);
    page_newline(page);
}

static void print_values(struct page *page, const json_t *values)
{
    if (json_array_size(values))
        page_heading(page, "Most duplicated");
    SCOPED_ROWS struct rows rows = {.list = values};
    for (const json_t *value; (value = rows_next(&rows));) {
        begin_line(page, STYLE_PLAIN, readable_size(number_at(value, "saving")).text);
        page_printf(page, STYLE_PLAIN, "%s copies of %s",
                    readable_count(number_at(value, "copies")).text, string_at(value, "value"));
        page_newline(page);
    }
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *rows = json_object_get(result, "waste");
    const json_t *omitted = json_object_get(result, "omitted");
    uint64_t saving = number_at(result, "saving");
    page_printf(page, STYLE_STRONG, "%s could be saved", readable_size(saving).text);
    page_printf(page, STYLE_PLAIN, ", %s of %s of reachable memory",
                readable_share(share_of(saving, number_at(result, "bytes"))).text,
                readable_size(number_at(result, "bytes")).text);
    page_newline(page);
    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++)
        print_kind(page, kind, json_object_get(json_object_get(result, "kinds"), KINDS[kind].key));

    if (json_array_size(rows))
        page_heading(page, "By field");
    SCOPED_ROWS struct rows reading = {.list = rows};
    for (const json_t *row; (row = rows_next(&reading));)
        print_row(page, answer->snapshot, row);
    if (omitted) {
        begin_line(page, STYLE_FAINT, readable_size(number_at(omitted, "saving")).text);
        page_printf(page, STYLE_FAINT, "(%s more; raise --limit to see them)",
                    readable_count(number_at(omitted, "rows")).text);
        page_newline(page);
    }
    print_values(page, json_object_get(result, "values"));
    const json_t *first = json_array_get(rows, 0);
    print_next(page, answer, first ? "why" : "leaks", first ? string_at(first, "id") : NULL);
}

static const struct table_column COLUMNS[] = {
    {"saving", NULL, CELL_SIZE, NULL},  {"kind", NULL, CELL_TEXT, NULL},
    {"count", NULL, CELL_COUNT, NULL},  {"class", NULL, CELL_TEXT, NULL},
    {"holder", NULL, CELL_TEXT, NULL},  {"id", NULL, CELL_ID, NULL},
    {"copies", NULL, CELL_COUNT, NULL}, {"value", NULL, CELL_TEXT, NULL},
};

static const struct table TABLE = {"waste", COLUMNS, COUNT_OF(COLUMNS)};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "the fields where most could be saved",
    "app.hprof --limit 0 --csv",
    "every field, for a spreadsheet",
    NULL,
};

const struct view WASTE_VIEW = {
    .name = "waste",
    .summary = "duplicates, spare capacity and boxes, by the field responsible",
    .description =
        "Finds duplicate strings and arrays, empty and sparse collections, boxed numbers, and "
        "JavaScript strings that only a slice keeps. Each row has the bytes that could be saved, "
        "and your last field on the way to them. No byte counts twice. A dump cannot tell whether "
        "equal arrays will stay equal, or spare slots will be filled.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    .default_limit = 10,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
    .table = &TABLE,
};

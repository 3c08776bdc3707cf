#include "base/quantity.h"
#include "views/objects.h"
#include "views/piles.h"

#include <string.h>

#define DEFAULT_SHARE 0.05
#define DEFAULT_FLOOR MIB
#define RUNTIME_FLOOR (8 * MIB)

/* Each suspect costs a search, so a threshold cannot be so low that there are thousands. */
#define SMALLEST_SHARE 0.001

#define LARGEST_CLASSES 5
#define CLASSES_IN_TEXT 3

static bool add_suspect(struct answer *answer, json_t *list, const struct suspects *suspects,
                        const struct suspect *suspect)
{
    const struct heap *heap = &answer->snapshot->heap;
    const struct tree *tree = &answer->snapshot->tree;
    uint32_t node = suspect_step(suspect)->node;
    uint64_t bytes = suspect->accumulation.bytes;
    SCOPED(contents_free) struct contents contents = {0};
    json_t *row = answer_new_row(answer, list);
    return row && describe_object(answer, row, node, heap_type_of(heap, node)) &&
           answer_merge(answer, row,
                        json_pack("{sI sf ss}", "retained", (json_int_t)bytes, "share",
                                  share_of(bytes, tree_retained(tree, 0)), "holder",
                                  text_string(&suspect->holder))) &&
           answer_set(answer, row, "count",
                      suspect->count ? json_integer((json_int_t)suspect->count) : json_null()) &&
           find_contents(heap, tree, &suspect->accumulation.members, bytes, &suspects->is_member,
                         &contents, answer->error) &&
           describe_pile(answer, row, suspect, &contents) &&
           (!suspect->cause || answer_set(answer, row, "cause", json_string(suspect->cause))) &&
           describe_classes(answer, row, &contents, LARGEST_CLASSES) &&
           (!contents.weakly_held || answer_set(answer, row, "weakly_held",
                                                json_integer((json_int_t)contents.weakly_held))) &&
           describe_path(answer, row, &suspect->path);
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    struct snapshot *snapshot = answer->snapshot;
    struct amount reachable = tree_reachable(&snapshot->tree);
    bool chosen = request->threshold_bytes || request->threshold_share > 0;
    double share = chosen ? MAX(request->threshold_share, SMALLEST_SHARE) : DEFAULT_SHARE;
    uint64_t threshold = (uint64_t)(share * (double)reachable.bytes);
    threshold = MAX(threshold, chosen ? request->threshold_bytes : DEFAULT_FLOOR);

    SCOPED(suspects_free) struct suspects suspects = {0};
    if (!find_suspects(&snapshot->interpreter, &snapshot->tree, threshold,
                       chosen ? 0 : RUNTIME_FLOOR, &suspects, answer->error) ||
        !answer_merge(answer, answer->result,
                      json_pack("{sI sI sI sb}", "objects", (json_int_t)reachable.count, "bytes",
                                (json_int_t)reachable.bytes, "threshold", (json_int_t)threshold,
                                "truncated", (int)snapshot->heap.totals.truncated)))
        return false;
    json_t *list = answer_new_list(answer, answer->result, "suspects");
    size_t shown = MIN(suspects.list.count, request->limit);
    for (size_t i = 0; list && i < shown; i++)
        if (!add_suspect(answer, list, &suspects, &suspects.list.at[i]))
            return false;
    return list &&
           (shown == suspects.list.count ||
            answer_set(answer, answer->result, "omitted",
                       json_pack("{sI}", "rows", (json_int_t)(suspects.list.count - shown))));
}

/* Each object with the field that leads on from it, without the insides of collections. */
static void print_path(struct page *page, const struct snapshot *snapshot, const json_t *path)
{
    SCOPED_TEXT struct text text = {0};
    for (size_t i = 0; i < json_array_size(path); i++) {
        const json_t *step = json_array_get(path, i);
        const char *kind = string_at(step, "kind");
        if (json_object_get(step, "inside"))
            continue;
        if (!i)
            text_printf(&text, "%s ",
                        strcmp(string_at(step, "name"), "thread") != 0 ? string_at(step, "via")
                                                                       : "<root>");
        else if (json_object_get(json_array_get(path, i - 1), "inside"))
            text_add(&text, "[*] -> ");
        else if (number_at(step, "folded"))
            text_printf(&text, " -> (%s more) -> ", readable_count(number_at(step, "folded")).text);
        else if (strcmp(kind, "static") == 0 || strcmp(kind, "variable") == 0)
            text_printf(&text, ".%s -> ", string_at(step, "name"));
        else
            text_printf(&text, "%s -> ",
                        strcmp(kind, "frame") != 0 && strcmp(kind, "root") != 0
                            ? string_at(step, "via")
                            : "");
        text_add(&text, json_object_get(step, "label") ? object_name(step)
                                                       : spoken_name(snapshot, object_name(step)));
    }
    page->failed |= text.failed;
    page_write(page, STYLE_FAINT, text_string(&text));
    page_printf(page, STYLE_FAINT, " %s",
                string_at(json_array_get(path, json_array_size(path) - 1), "id"));
}

static void print_contents(struct page *page, const struct snapshot *snapshot,
                           const json_t *contents)
{
    for (size_t i = 0; i < MIN(json_array_size(contents), CLASSES_IN_TEXT); i++) {
        const json_t *part = json_array_get(contents, i);
        uint64_t bytes = number_at(part, "shallow");
        if (bytes < number_at(json_array_get(contents, 0), "shallow") / 100)
            break;
        page_printf(page, STYLE_FAINT, "%s%s in %s %s", i ? ", " : "", readable_size(bytes).text,
                    readable_count(number_at(part, "count")).text,
                    spoken_name(snapshot, string_at(part, "name")));
    }
}

static void begin_detail(struct page *page, size_t indent, const char *title)
{
    page_newline(page);
    page_indent(page, indent);
    page_write(page, STYLE_FAINT, title);
    page_indent(page, 0);
}

static void print_suspect(struct page *page, const struct snapshot *snapshot, size_t rank,
                          const json_t *suspect)
{
    page_newline(page);
    page_printf(page, STYLE_STRONG, "%-2zu ", rank);
    size_t indent = page->column;
    page_indent(page, indent);
    page_printf(page, STYLE_STRONG, "%s (%s)  ", readable_size(number_at(suspect, "retained")).text,
                readable_share(real_at(suspect, "share")).text);
    page_write(page, STYLE_ACCENT, string_at(suspect, "holder"));
    begin_detail(page, indent, "");
    page_write(page, STYLE_PLAIN, string_at(suspect, "description"));
    if (json_object_get(suspect, "cause")) {
        begin_detail(page, indent, "");
        page_write(page, STYLE_PLAIN, string_at(suspect, "cause"));
    }
    if (number_at(suspect, "weakly_held") >= number_at(suspect, "retained") / 10 + 1) {
        begin_detail(page, indent, "");
        page_printf(page, STYLE_PLAIN,
                    "%s of this is not strongly held, so the collector can free it",
                    readable_size(number_at(suspect, "weakly_held")).text);
    }
    begin_detail(page, indent, "most: ");
    print_contents(page, snapshot, json_object_get(suspect, "contents"));
    begin_detail(page, indent, "path: ");
    print_path(page, snapshot, json_object_get(suspect, "path"));
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *suspects = json_object_get(result, "suspects");
    uint64_t omitted = number_at(json_object_get(result, "omitted"), "rows");
    uint64_t count = json_array_size(suspects) + omitted;
    page_printf(page, STYLE_STRONG, "%s suspect%s", count ? readable_count(count).text : "No",
                plural(count));
    page_printf(page, STYLE_PLAIN, " in %s of reachable memory (%s objects)",
                readable_size(number_at(result, "bytes")).text,
                readable_count(number_at(result, "objects")).text);
    page_newline(page);
    if (!count) {
        page_printf(page, STYLE_PLAIN,
                    "Nothing of the program's own piles up to %s. Try a lower --threshold.",
                    readable_size(number_at(result, "threshold")).text);
        page_newline(page);
    }
    for (size_t i = 0; i < json_array_size(suspects); i++)
        print_suspect(page, answer->snapshot, i + 1, json_array_get(suspects, i));
    print_omitted(page, result);
    const json_t *first = json_array_get(suspects, 0);
    if (number_at(first, "count") > 1 &&
        !answer->snapshot->interpreter.language->is_runtime_class(string_at(first, "class")))
        print_next(page, answer, "why", string_at(first, "class"));
    else
        print_next(page, answer, "top", first ? string_at(first, "id") : NULL);
}

static const struct table_column COLUMNS[] = {
    {"retained", NULL, CELL_SIZE, NULL}, {"share", NULL, CELL_SHARE, NULL},
    {"id", NULL, CELL_ID, NULL},         {"class", NULL, CELL_TEXT, NULL},
    {"holder", NULL, CELL_TEXT, NULL},   {"description", NULL, CELL_TEXT, NULL},
};

static const struct table TABLE = {"suspects", COLUMNS, COUNT_OF(COLUMNS)};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "find what holds the memory",
    "app.hprof --threshold 1%",
    "include smaller suspects",
    "app.hprof --json",
    "the same, with each step of each path, for a script",
    NULL,
};

const struct view LEAKS_VIEW = {
    .name = "leaks",
    .summary = "which of your fields and frames hold the memory",
    .description =
        "Ranks the places where memory piles up: one big collection or structure, or many small "
        "objects of a kind. Each has its size, the field or frame that holds it, what is in it, "
        "and a path from a root. A suspect holds at least 5% of the heap and 1 MiB, or 8 MiB if it "
        "is all the runtime's own.",
    .examples = EXAMPLES,
    .options = TAKES_THRESHOLD | TAKES_CSV,
    .default_limit = 10,
    .build = build,
    .print = print,
    .table = &TABLE,
};

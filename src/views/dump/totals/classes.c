#include "analysis/class_totals.h"
#include "analysis/dominators/locator.h"
#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/subjects.h"

#include <stdlib.h>
#include <string.h>

enum grouping { BY_CLASS, BY_PACKAGE, BY_LOADER };
enum ordering { SORT_SHALLOW, SORT_RETAINED, SORT_COUNT, SORT_NAME };

struct classes_options {
    enum grouping grouping;
    enum ordering ordering;
    bool unreachable;
    bool together;
};
DEFINE_OPTIONS(classes_options)

struct class_row {
    uint32_t name; /* in the listing's names */
    uint32_t loader;
    uint32_t classes; /* how many types the group has */
    uint32_t group;
    struct group_total total;
    uint64_t loader_retained;
    uint64_t sort_key;
};

struct listing {
    struct answer *answer;
    bitset matched;
    u32_array group_of_type;
    struct map group_by_key;
    struct names names;
    ARRAY(struct class_row) rows; /* by group, until they are sorted */
    group_totals totals;
};

static void listing_free(struct listing *listing)
{
    array_free(&listing->matched);
    array_free(&listing->group_of_type);
    map_free(&listing->group_by_key);
    array_free(&listing->names.chars);
    map_free(&listing->names.by_hash);
    array_free(&listing->rows);
    array_free(&listing->totals);
}

static void name_group(const struct answer *answer, uint32_t type, struct text *name)
{
    const struct heap *heap = &answer->snapshot->heap;
    const char *class_name = heap_type_name(heap, type);
    size_t package_end =
        (size_t)(answer->snapshot->interpreter.language->short_name(class_name) - class_name);
    uint32_t loader = heap->types.at[type].loader;
    /* The separator may be one character twice, as in Shop::Cart. */
    package_end -= package_end > 2 && class_name[package_end - 2] == class_name[package_end - 1];
    if (classes_options(answer->request)->grouping == BY_CLASS)
        text_add(name, class_name);
    else if (classes_options(answer->request)->grouping == BY_LOADER)
        text_add(name, loader == NONE ? "(boot loader)" : heap_class_name(heap, loader));
    else if (package_end)
        text_add_bytes(name, class_name, package_end - 1);
    else
        text_add(name, heap->types.at[type].kind != TYPE_INSTANCE &&
                               answer->snapshot->interpreter.language->is_runtime_class(class_name)
                           ? "(primitive arrays)"
                           : "(no package)");
}

/* As `summary` counts them: those with an object, in a format that has any. Such types sort first.
 */
static bool is_class(const struct heap *heap, uint32_t type)
{
    return heap->types.at[type].node != NONE ||
           (heap->types.at[0].node == NONE && heap->types.at[type].kind != TYPE_SYNTHETIC);
}

static bool assign_group(struct listing *listing, uint32_t type)
{
    struct answer *answer = listing->answer;
    enum grouping grouping = classes_options(answer->request)->grouping;
    struct class_row row = {.loader = answer->snapshot->heap.types.at[type].loader,
                            .group = (uint32_t)listing->rows.count};
    row.loader = grouping == BY_PACKAGE ? NONE : row.loader;
    SCOPED_TEXT struct text name = {0};
    name_group(answer, type, &name);
    if (!text_check(&name, answer->error) ||
        !names_intern(&listing->names, text_string(&name), &row.name, answer->error))
        return false;

    uint64_t key = grouping == BY_CLASS ? type : pair_key(row.name, row.loader);
    if (map_get(&listing->group_by_key, key) == NONE &&
        (!map_put(&listing->group_by_key, key, row.group, answer->error) ||
         !array_push(&listing->rows, answer->error, row)))
        return false;
    listing->group_of_type.at[type] = map_get(&listing->group_by_key, key);
    listing->rows.at[listing->group_of_type.at[type]].classes +=
        is_class(&answer->snapshot->heap, type);
    return true;
}

static int by_key_then_name(const void *left, const void *right, void *names)
{
    const struct class_row *a = left;
    const struct class_row *b = right;
    if (a->sort_key != b->sort_key)
        return COMPARE(b->sort_key, a->sort_key);
    if (a->loader_retained != b->loader_retained)
        return COMPARE(b->loader_retained, a->loader_retained);
    int order = strcmp(names_get(names, a->name), names_get(names, b->name));
    return order ? order : COMPARE(a->group, b->group);
}

static bool measure_loaders(struct listing *listing)
{
    struct answer *answer = listing->answer;
    const struct tree *tree = &answer->snapshot->tree;
    SCOPED(locator_free) struct locator locator = {0};
    if (!locator_init(&locator, &answer->snapshot->heap, answer->error))
        return false;
    for (size_t i = LEFT_OUT + 1; i < listing->rows.count; i++)
        locator_want(&locator, listing->rows.at[i].loader);
    if (!locator_run(&locator, tree, answer->work->threads, answer->error))
        return false;
    for (size_t i = LEFT_OUT + 1; i < listing->rows.count; i++) {
        uint32_t position = locator_position(&locator, listing->rows.at[i].loader);
        listing->rows.at[i].loader_retained = position == NONE ? 0 : tree_retained(tree, position);
    }
    return true;
}

/* A loader that has leaked often has no instances left: only its classes and their statics. */
static bool is_listed(const struct answer *answer, const struct class_row *row)
{
    const struct classes_options *options = classes_options(answer->request);
    return row->total.reachable.count ||
           (options->grouping == BY_LOADER && row->loader != NONE &&
            (options->unreachable ||
             strength_of(&answer->snapshot->tree.strength, row->loader) != UNREACHABLE));
}

static void keep_and_sort_rows(struct listing *listing)
{
    const struct request *request = listing->answer->request;
    size_t kept = 0;
    for (size_t group = LEFT_OUT + 1; group < listing->rows.count; group++) {
        struct class_row row = listing->rows.at[group];
        row.total = listing->totals.at[group];
        if (classes_options(request)->unreachable) {
            row.total.reachable.count += row.total.garbage.count;
            row.total.reachable.bytes += row.total.garbage.bytes;
        }
        const uint64_t keys[] = {[SORT_SHALLOW] = row.total.reachable.bytes,
                                 [SORT_RETAINED] = row.total.retained,
                                 [SORT_COUNT] = row.total.reachable.count,
                                 [SORT_NAME] = 0};
        row.sort_key = keys[classes_options(request)->ordering];
        if (is_listed(listing->answer, &row))
            listing->rows.at[kept++] = row;
    }
    listing->rows.count = kept;
    array_sort_with(&listing->rows, by_key_then_name, &listing->names);
}

static bool add_row(struct listing *listing, struct long_list *list, const struct class_row *row)
{
    struct answer *answer = listing->answer;
    const struct group_total *total = &row->total;
    struct node_id loader = {""};
    if (row->loader != NONE)
        loader = inspect_id(&answer->snapshot->interpreter.inspector, row->loader);
    json_t *object = json_pack(
        "{ss sI sI sI ss*}", "name", names_get(&listing->names, row->name), "count",
        (json_int_t)total->reachable.count, "shallow", (json_int_t)total->reachable.bytes,
        "retained", (json_int_t)total->retained, "loader", *loader.text ? loader.text : NULL);
    return long_list_add(answer, list, object) &&
           (classes_options(answer->request)->grouping == BY_CLASS ||
            answer_set(answer, object, "classes", json_integer(row->classes))) &&
           (classes_options(answer->request)->grouping != BY_LOADER || row->loader == NONE ||
            answer_set(answer, object, "loader_retained",
                       json_integer((json_int_t)row->loader_retained))) &&
           (!classes_options(answer->request)->unreachable ||
            answer_merge(answer, object,
                         json_pack("{sI sI}", "unreachable_count", (json_int_t)total->garbage.count,
                                   "unreachable_shallow", (json_int_t)total->garbage.bytes)));
}

static bool add_rows(struct listing *listing)
{
    struct answer *answer = listing->answer;
    struct long_list list = answer_long_list(answer, answer->result, "classes");
    size_t shown = MIN(listing->rows.count, answer->request->limit);
    struct amount rest = {0};
    for (size_t i = 0; list.rows && i < listing->rows.count; i++) {
        if (i < shown && !add_row(listing, &list, &listing->rows.at[i]))
            return false;
        rest.count += i < shown ? 0 : listing->rows.at[i].total.reachable.count;
        rest.bytes += i < shown ? 0 : listing->rows.at[i].total.reachable.bytes;
    }
    return list.rows &&
           (shown == listing->rows.count ||
            answer_set(answer, answer->result, "omitted",
                       json_pack("{sI sI sI}", "rows", (json_int_t)(listing->rows.count - shown),
                                 "count", (json_int_t)rest.count, "shallow",
                                 (json_int_t)rest.bytes)));
}

static bool add_together(struct listing *listing)
{
    struct answer *answer = listing->answer;
    struct amount freed = {0};
    return retained_together(&answer->snapshot->heap, &answer->snapshot->tree, &listing->matched,
                             &freed, answer->error) &&
           answer_set(answer, answer->result, "together",
                      json_pack("{sI sI}", "objects", (json_int_t)freed.count, "retained",
                                (json_int_t)freed.bytes));
}

static bool warn_of_unknown_class(struct answer *answer, const char *pattern)
{
    fail_unknown_class(answer, pattern);
    return answer_warn(answer, "%s", answer->error->message);
}

static bool build(struct answer *answer)
{
    const struct heap *heap = &answer->snapshot->heap;
    const char *pattern = answer->request->argument ? answer->request->argument : "*";
    SCOPED(listing_free) struct listing listing = {.answer = answer};
    if (!match_types(answer, pattern, &listing.matched) ||
        !array_resize(&listing.group_of_type, heap->types.count, answer->error) ||
        !array_resize(&listing.rows, LEFT_OUT + 1, answer->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (bitset_has(&listing.matched, type) && !assign_group(&listing, type))
            return false;
    if (!total_groups(heap, &answer->snapshot->tree, listing.group_of_type.at,
                      (uint32_t)listing.rows.count, answer->work->threads, &listing.totals,
                      answer->error))
        return false;
    if (classes_options(answer->request)->grouping == BY_LOADER && !measure_loaders(&listing))
        return false;
    keep_and_sort_rows(&listing);
    if (!bitset_count(&listing.matched) && !warn_of_unknown_class(answer, pattern))
        return false;
    return add_rows(&listing) &&
           (!classes_options(answer->request)->together || add_together(&listing));
}

/* Only a loader's row is about the loader, and so needs its id. */
static void compose_name(const json_t *row, struct text *text)
{
    text_add(text, string_at(row, "name"));
    if (json_object_get(row, "classes") && json_object_get(row, "loader"))
        text_printf(text, " %s", string_at(row, "loader"));
}

static const struct table_column COLUMNS[] = {
    {"count", "Count", CELL_COUNT, NULL},
    {"shallow", "Shallow", CELL_SIZE, NULL},
    {"retained", "Retained", CELL_SIZE, NULL},
    {"unreachable_count", NULL, CELL_COUNT, NULL},
    {"unreachable_shallow", "Garbage", CELL_SIZE, NULL},
    {"classes", "Classes", CELL_COUNT, NULL},
    {"loader_retained", "Loader retains", CELL_SIZE, NULL},
    {"loader", NULL, CELL_ID, NULL},
    {"name", "Name", CELL_TEXT, compose_name},
};

static const struct table TABLE = {"classes", COLUMNS, COUNT_OF(COLUMNS)};

static void print(struct page *page, const struct answer *answer)
{
    const struct request *request = answer->request;
    const json_t *first = json_array_get(json_object_get(answer->result, "classes"), 0);
    const json_t *together = json_object_get(answer->result, "together");
    if (!first) {
        page_printf(page, STYLE_PLAIN, "No %sobject's class matches '%s'.",
                    classes_options(request)->unreachable ? "" : "reachable ",
                    request->argument ? request->argument : "*");
        page_newline(page);
        print_next(page, answer, "classes", NULL);
        return;
    }
    table_print(page, &TABLE, answer->result);
    if (together) {
        page_newline(page);
        page_printf(page, STYLE_PLAIN, "Together they retain %s in %s objects.",
                    readable_size(number_at(together, "retained")).text,
                    readable_count(number_at(together, "objects")).text);
        page_newline(page);
    }
    if (classes_options(request)->grouping == BY_CLASS)
        print_next(page, answer, "why", string_at(first, "name"));
    else if (json_object_get(first, "loader"))
        print_next(page, answer, "why", string_at(first, "loader"));
    else
        print_next(page, answer, "top", NULL);
}

static const struct option_spec OPTIONS[] = {
    {"by", "class|package|loader", "what a row is",
     AS_CHOICE(struct classes_options, grouping, BY_CLASS)},
    {"sort", "shallow|retained|count|name", "the order of the rows",
     AS_CHOICE(struct classes_options, ordering, SORT_SHALLOW)},
    {"unreachable", NULL, "add garbage to the counts and shallow sizes",
     AS_FLAG(struct classes_options, unreachable)},
    {"together", NULL, "also say what freeing all the instances at once would free",
     AS_FLAG(struct classes_options, together), .without = "csv"},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "the classes that take the most memory",
    "app.hprof 'com.acme.*' --sort retained",
    "your own classes, by what they keep alive",
    "app.hprof --by loader",
    "totals for each class loader",
    "app.hprof --unreachable --limit 0 --csv",
    "everything, garbage too, for a spreadsheet",
    NULL,
};

const struct view CLASSES_VIEW = {
    .name = "classes",
    .argument = "[GLOB]",
    .summary = "count, shallow size and retained size by class, package or loader",
    .description =
        "Lists the classes of the reachable objects. A class's retained size is the sum over its "
        "instances, with those that lie inside another counted once. GLOB may use * and ?, and may "
        "leave out the package.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct classes_options, 0),
    .default_limit = 25,
    .build = build,
    .print = print,
    .table = &TABLE,
};

#include "analysis/findings/cycles.h"
#include "analysis/paths/merged_paths.h"
#include "analysis/paths/path_finder.h"
#include "analysis/suspects/claims.h"
#include "base/quantity.h"
#include "views/dump/object/why_class.h"
#include "views/dump/objects.h"
#include "views/dump/origins.h"
#include "views/dump/subjects.h"
#include "views/dump/suspect_rows.h"

#include <stdlib.h>
#include <string.h>

struct why_options {
    uint32_t depth; /* 0 if not given */
};
DEFINE_OPTIONS(why_options)

/* Unless a limit is given, branches with less of the instances than this are left out. */
#define SMALLEST_SHARE 0.02

/* Where references are counted, garbage has a reason too. It is of the node, or else of the types.
 */
static bool describe_garbage(struct answer *answer, uint32_t node, const bitset *types)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(cycle_free) struct cycle cycle = {0};
    if (!snapshot->interpreter.language->counts_references)
        return true;
    uint64_t count = types ? garbage_of_types(&snapshot->heap, &snapshot->tree, types).count : 0;
    return (types && !count) ||
           (interpreter_find_owners(&snapshot->interpreter, answer->error) &&
            find_cycle(&snapshot->interpreter, &snapshot->tree, node, types, &cycle,
                       answer->error) &&
            answer_set_text(answer, answer->result, "cycle", &cycle.links) &&
            (!count || answer_set(answer, answer->result, "unreachable_objects",
                                  json_integer((json_int_t)count))));
}

static bool begins_in_native_code(const struct heap *heap, const struct path *path)
{
    uint32_t node = path->steps[0].node;
    size_t first = heap_first_root_to(heap, heap->graph.root, node);
    size_t end = heap_first_root_to(heap, heap->graph.root, node + 1);
    bool is_native = first < end;
    for (size_t i = first; i < end; i++)
        is_native &= heap->roots.at[i].category == ROOT_NATIVE_REFERENCE ||
                     heap->roots.at[i].category == ROOT_NATIVE_LOCAL;
    return is_native;
}

/* Nothing names a native reference, and Android has one to every binder. So if all the shortest
 * paths begin with one, the path that a suspect would have goes first, if it begins elsewhere. */
static bool add_named_path(struct answer *answer, uint32_t position, path_list *paths, bool *more)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(path_finder_free) struct path_finder finder = {0};
    struct path named;
    for (size_t i = 0; i < paths->count; i++)
        if (!begins_in_native_code(&snapshot->heap, &paths->at[i]))
            return true;
    if (!path_finder_init(&finder, &snapshot->interpreter, &snapshot->tree, answer->error) ||
        !find_trail_to_position(&finder, position))
        return false;
    path_from_trail(&snapshot->interpreter, &finder.trail, &named);
    for (size_t i = 0; i < paths->count; i++)
        if (paths->at[i].steps[0].node == named.steps[0].node)
            return true;
    if (paths->count == answer->request->limit)
        *more = true;
    else if (!array_resize(paths, paths->count + 1, answer->error))
        return false;
    memmove(paths->at + 1, paths->at, (paths->count - 1) * sizeof named);
    paths->at[0] = named;
    return true;
}

static bool explain_object(struct answer *answer, uint32_t node)
{
    struct snapshot *snapshot = answer->snapshot;
    struct interpreter *interpreter = &snapshot->interpreter;
    if (!snapshot_index_referrers(snapshot, answer->work, answer->error) ||
        !interpreter_find_owners(interpreter, answer->error))
        return false;
    uint32_t position = referrers_position(&snapshot->referrers, node);
    json_t *result = answer->result;
    SCOPED_ARRAY path_list paths = {0};
    bool more = false;
    if (position == NONE
            ? !describe_object(answer, result, node, heap_type_of(&snapshot->heap, node))
            : !describe_position(answer, result, position) ||
                  !find_paths_to(interpreter, &snapshot->tree, &snapshot->referrers, node,
                                 answer->request->limit, &paths, &more, answer->error))
        return false;

    if (position == NONE ? !describe_garbage(answer, node, NULL)
                         : paths.count && !add_named_path(answer, position, &paths, &more))
        return false;

    struct long_list list = answer_long_list(answer, result, "paths");
    for (size_t i = 0; list.rows && i < paths.count; i++) {
        SCOPED_TEXT struct text holder = {0};
        struct holder terms;
        read_holder(interpreter, &paths.at[i], &terms);
        add_holder(interpreter, &terms, HOLDER_EXACT, &holder);
        json_t *row = long_list_new_row(answer, &list);
        if (!row || !answer_set_text(answer, row, "holder", &holder) ||
            !describe_path(answer, row, &paths.at[i]))
            return false;
    }
    return list.rows &&
           answer_merge(answer, result,
                        json_pack("{ss sb}", "reachability",
                                  strength_name(strength_of(&snapshot->tree.strength, node)),
                                  "more_paths", more));
}

struct merged {
    struct answer *answer;
    branch_list branches;
    u64_array order; /* each branch's children together, largest first */
    u32_array first_child;
};

static void merged_free(struct merged *merged)
{
    array_free(&merged->branches);
    array_free(&merged->order);
    array_free(&merged->first_child);
}

static int by_parent_then_count(const void *left, const void *right, void *context)
{
    const struct branch *a = (const struct branch *)context + *(const uint64_t *)left;
    const struct branch *b = (const struct branch *)context + *(const uint64_t *)right;
    if (a->parent != b->parent)
        return COMPARE(a->parent, b->parent);
    return a->below.count != b->below.count ? COMPARE(b->below.count, a->below.count)
                                            : COMPARE(a, b);
}

static bool order_branches(struct merged *merged)
{
    size_t count = merged->branches.count;
    if (!array_resize(&merged->order, count, merged->answer->error) ||
        !array_resize(&merged->first_child, count, merged->answer->error))
        return false;
    for (size_t i = 0; i < count; i++)
        merged->order.at[i] = i;
    sort_items(merged->order.at + 1, count - 1, sizeof *merged->order.at, by_parent_then_count,
               merged->branches.at);
    for (size_t i = count; i-- > 1;)
        merged->first_child.at[merged->branches.at[merged->order.at[i]].parent] = (uint32_t)i;
    return true;
}

static bool describe_branch(struct answer *answer, json_t *row, const struct branch *branch)
{
    uint32_t node = branch->example.node;
    if (!describe_object(answer, row, node, heap_type_of(&answer->snapshot->heap, node)))
        return false;
    /* One thread's name would misdescribe several; frames merge only if they are alike. */
    if (branch->objects > 1 && heap_is_object(&answer->snapshot->heap, node))
        json_object_del(row, "label");
    return describe_reference(answer, row, &branch->example, branch->objects == 1) &&
           answer_merge(answer, row,
                        json_pack("{sI sI sI sI sb}", "count", (json_int_t)branch->below.count,
                                  "shallow", (json_int_t)branch->below.bytes, "objects",
                                  (json_int_t)branch->objects, "ends_here",
                                  (json_int_t)branch->ends_here, "repeats", branch->repeats));
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep */
static bool add_branches(struct merged *merged, json_t *holder, uint32_t parent, unsigned depth)
{
    struct answer *answer = merged->answer;
    const struct request *request = answer->request;
    const struct branch *branches = merged->branches.at;
    struct long_list list = answer_long_list(answer, holder, parent ? "children" : "paths");
    json_int_t omitted_rows = 0;
    struct amount omitted = {0};
    for (size_t i = merged->first_child.at[parent]; list.rows && i && i < merged->order.count &&
                                                    branches[merged->order.at[i]].parent == parent;
         i++) {
        uint32_t index = (uint32_t)merged->order.at[i];
        const struct branch *branch = &branches[index];
        bool minor = !request->limit_given && list.count &&
                     share_of(branch->below.count, branches[0].below.count) < SMALLEST_SHARE;
        if (minor || list.count == request->limit ||
            depth > (why_options(request)->depth ? why_options(request)->depth : MAX_DEPTH)) {
            omitted_rows++;
            omitted.count += branch->below.count;
            omitted.bytes += branch->below.bytes;
            continue;
        }
        json_t *row = long_list_new_row(answer, &list);
        if (!row || !describe_branch(answer, row, branch) ||
            (merged->first_child.at[index] && !add_branches(merged, row, index, depth + 1)))
            return false;
    }
    return list.rows &&
           (!omitted_rows ||
            answer_set(answer, holder, "omitted",
                       json_pack("{sI sI sI}", "rows", omitted_rows, "count",
                                 (json_int_t)omitted.count, "shallow", (json_int_t)omitted.bytes)));
}

/* The tree has one path to each instance, and so one owner, however many there are. This names them
 * all, as for a suspect. */
static bool describe_owners(struct answer *answer, const bitset *types)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct tree *tree = &snapshot->tree;
    SCOPED(namer_free) struct namer namer = {0};
    SCOPED(suspects_free) struct suspects suspects = {.weights.tree = tree};
    SCOPED(suspect_free) struct suspect instances = {.accumulation.kind = ACCUMULATES_NOTHING};
    SCOPED(suspect_free) struct suspect suspect = {0};
    for (uint32_t at = 1; at < tree->node.count; at++) {
        if (!bitset_has(types, tree_type_at(tree, &snapshot->heap, at)))
            continue;
        if (strength_of(&tree->strength, tree->node.at[at]) == STRONG &&
            !array_push(&instances.accumulation.members, answer->error, at))
            return false;
        at = tree_end(tree, at) - 1;
    }
    if (!instances.accumulation.members.count)
        return true;
    if (!namer_init(&namer, &snapshot->interpreter, tree, answer->work->threads, answer->error) ||
        !name_accumulation(&namer, &instances.accumulation, &suspect) ||
        !suspects_add(&namer, &suspects, &suspect) || !settle_claims(&namer, &suspects, false))
        return false;
    return suspects.list.at->scattered ||
           (answer_set(answer, answer->result, "held_by", json_object()) &&
            describe_holders(answer, json_object_get(answer->result, "held_by"), suspects.list.at));
}

static bool explain_class(struct answer *answer, const bitset *types)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(merged_free) struct merged merged = {.answer = answer};
    if (!merge_paths(&snapshot->interpreter, &snapshot->tree, types, answer->work->threads,
                     &merged.branches, answer->error) ||
        !order_branches(&merged))
        return false;

    json_t *names = answer_new_list(answer, answer->result, "classes");
    for (uint32_t type = 0; names && type < snapshot->heap.types.count; type++)
        if (bitset_has(types, type) &&
            !answer_add_row(answer, names, json_string(heap_type_name(&snapshot->heap, type))))
            return false;
    struct amount all = merged.branches.at[0].below;
    return names &&
           answer_merge(answer, answer->result,
                        json_pack("{sI sI}", "count", (json_int_t)all.count, "shallow",
                                  (json_int_t)all.bytes)) &&
           describe_garbage(answer, NONE, types) && describe_owners(answer, types) &&
           add_branches(&merged, answer->result, 0, 1) &&
           (all.count || describe_class_objects(answer, types));
}

static bool build(struct answer *answer)
{
    SCOPED_ARRAY bitset types = {0};
    uint32_t node = NONE;
    if (!match_types(answer, answer->request->argument, &types))
        return false;
    if (bitset_count(&types))
        return explain_class(answer, &types);
    if (why_options(answer->request)->depth)
        return fail_usage(answer->error,
                          "--depth goes with a class; an object's paths are shown whole");
    return find_object(answer, answer->request->argument, &node) && explain_object(answer, node);
}

static void compose_step(const json_t *row, struct text *text)
{
    text_add(text, object_name(row));
    if (number_at(row, "folded"))
        text_printf(text, ", after %s more links", readable_count(number_at(row, "folded")).text);
}

static void compose_via(const json_t *row, struct text *text)
{
    text_add(text, string_at(row, "via"));
    if (json_object_get(row, "slot"))
        text_printf(text, " slot %d", (int)number_at(row, "slot"));
    if (json_object_get(row, "location"))
        text_printf(text, ", bytecode %d", (int)number_at(row, "location"));
}

static void compose_branch(const json_t *row, struct text *text)
{
    compose_object(row, text);
    if (number_at(row, "objects") > 1)
        text_printf(text, " (%s%s)", readable_count(number_at(row, "objects")).text,
                    json_is_true(json_object_get(row, "repeats")) ? ", linked" : "");
}

static void print_object(struct page *page, const struct answer *answer)
{
    static const struct table_column COLUMNS[] = {
        {"id", "Id", CELL_ID, NULL},
        {"via", "Reference", CELL_TEXT, compose_via},
        {"class", "Object", CELL_TEXT, compose_step},
    };
    static const struct table TABLE = {"path", COLUMNS, COUNT_OF(COLUMNS)};
    const json_t *result = answer->result;
    const json_t *paths = json_object_get(result, "paths");
    const char *reachability = string_at(result, "reachability");
    page_write(page, STYLE_STRONG, object_name(result));
    page_printf(page, STYLE_PLAIN, " %s ", string_at(result, "id"));
    if (strcmp(reachability, strength_name(UNREACHABLE)) == 0)
        page_write(page, STYLE_PLAIN, "is garbage: no root leads to it.");
    else
        page_printf(page, STYLE_PLAIN, "retains %s.",
                    readable_size(number_at(result, "retained")).text);
    if (json_object_get(result, "cycle"))
        page_printf(page, STYLE_PLAIN, " It is kept by the cycle %s.", string_at(result, "cycle"));
    if (json_array_size(paths) && strcmp(reachability, strength_name(STRONG)) != 0)
        page_printf(page, STYLE_PLAIN, " No strong path leads to it; the best is %s.",
                    reachability);
    page_newline(page);

    SCOPED_ROWS struct rows rows = {.list = paths};
    size_t rank = 0;
    for (const json_t *row; (row = rows_next(&rows));) {
        page_newline(page);
        page_printf(page, STYLE_STRONG, "%zu  ", ++rank);
        page_indent(page, 0);
        page_write(page, STYLE_ACCENT, string_at(row, "holder"));
        print_root(page, strlen("1  "), json_object_get(row, "path"));
        page_newline(page);
        table_print(page, &TABLE, row);
    }
    if (json_is_true(json_object_get(result, "more_paths"))) {
        page_newline(page);
        page_write(page, STYLE_FAINT, "More objects refer to it; raise --limit to see them.");
        page_newline(page);
    }
    print_next(page, answer, "top", json_array_size(paths) ? string_at(result, "id") : NULL);
}

static void print_class(struct page *page, const struct answer *answer)
{
    static const struct table_column COLUMNS[] = {
        {"count", "Instances", CELL_COUNT, NULL},
        {"shallow", "Shallow", CELL_SIZE, NULL},
        {"class", "Path from a root", CELL_TEXT, compose_branch},
    };
    static const struct table TABLE = {"paths", COLUMNS, COUNT_OF(COLUMNS)};
    const json_t *classes = json_object_get(answer->result, "classes");
    uint64_t count = number_at(answer->result, "count");
    page_printf(page, STYLE_PLAIN, "%s reachable instance%s of ",
                count ? readable_count(count).text : "No", plural(count));
    if (json_array_size(classes) == 1)
        page_write(page, STYLE_STRONG, json_string_value(json_array_get(classes, 0)));
    else
        page_printf(page, STYLE_STRONG, "%zu classes", json_array_size(classes));
    page_newline(page);
    if (json_object_get(answer->result, "unreachable_objects")) {
        page_printf(page, STYLE_PLAIN, "Garbage: %s more",
                    readable_count(number_at(answer->result, "unreachable_objects")).text);
        if (json_object_get(answer->result, "cycle"))
            page_printf(page, STYLE_PLAIN, ", kept by cycles such as %s",
                        string_at(answer->result, "cycle"));
        page_newline(page);
    }
    if (!count) {
        const json_t *first = json_array_get(json_object_get(answer->result, "class_objects"), 0);
        print_class_objects(page, answer->result);
        print_next(page, answer, first ? "show" : "classes", first ? string_at(first, "id") : NULL);
        return;
    }
    const json_t *owners = json_object_get(answer->result, "held_by");
    if (owners) {
        page_write(page, STYLE_PLAIN, count == 1 ? "It is " : "Most are ");
        print_holders(page, "held by ", owners);
        page_newline(page);
    }
    page_newline(page);
    table_print(page, &TABLE, answer->result);

    /* The last single object on the busiest path is the one that holds the many. */
    const json_t *row = json_array_get(json_object_get(answer->result, "paths"), 0);
    const json_t *holder = row;
    for (; row && number_at(row, "objects") == 1;
         row = json_array_get(json_object_get(row, "children"), 0))
        holder = json_object_get(row, "inside") ? holder : row;
    print_next(page, answer, "top", string_at(holder, "id"));
}

static void print(struct page *page, const struct answer *answer)
{
    (json_object_get(answer->result, "id") ? print_object : print_class)(page, answer);
}

static const struct option_spec OPTIONS[] = {
    {"depth", "N", "for a class, how many levels of the tree to show, from 1 to 200",
     AS_DEPTH(struct why_options)},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof 0x7f3a10",
    "what keeps one object alive",
    "app.hprof com.acme.Session",
    "what keeps all the sessions alive, with counts",
    NULL,
};

const struct view WHY_VIEW = {
    .name = "why",
    .argument = "OBJECT|CLASS",
    .summary = "the paths from the roots to an object, or to all instances of a class",
    .description =
        "For an object, shows the shortest strong path from a root, and one through each other "
        "referrer. Weak paths are shown only if there is no strong one. For a class, names what "
        "holds its instances and merges their paths into a tree, without branches under 2% unless "
        "you give --limit. For a class with no instances, says why the class itself lives.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct why_options, 0),
    .default_limit = 4,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
};

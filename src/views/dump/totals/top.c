#include "analysis/dominators/locator.h"
#include "analysis/dominators/ranking.h"
#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/subjects.h"

struct top_options {
    uint32_t depth; /* 0 if not given */
    uint64_t from;
    const char *class_pattern; /* or NULL */
};
DEFINE_OPTIONS(top_options)

/* With no depth given, only big objects are opened, and only their biggest children shown. */
#define GLANCE_DEPTH 4
#define GLANCE_CHILDREN 3
#define GLANCE_SHARE 0.05

/* Finds the fields that lead from a parent straight to its children, in one read of the parent. */
struct labelling {
    struct map child_by_node;
    ARRAY(struct field) fields; /* by child; of no strength where there is none */
    size_t missing;
};

static void labelling_free(struct labelling *labelling)
{
    map_free(&labelling->child_by_node);
    array_free(&labelling->fields);
}

static bool label_child(void *context, const struct field *field)
{
    struct labelling *labelling = context;
    uint32_t child = map_get(&labelling->child_by_node, field->target);
    if (child != NONE && field->strength > labelling->fields.at[child].strength) {
        labelling->fields.at[child] = *field;
        labelling->missing -= field->strength == STRONG;
    }
    return labelling->missing > 0;
}

static bool label_children(struct answer *answer, const struct ranking *children,
                           struct labelling *labelling)
{
    const uint32_t *nodes = answer->snapshot->tree.node.at;
    labelling->missing = children->kept.count;
    for (uint32_t i = 0; i < children->kept.count; i++)
        if (!map_put(&labelling->child_by_node, nodes[children->kept.at[i].position], i,
                     answer->error))
            return false;
    if (!array_resize(&labelling->fields, children->kept.count, answer->error))
        return false;
    if (children->parent && children->kept.count)
        inspect_fields(&answer->snapshot->interpreter.inspector, nodes[children->parent],
                       label_child, labelling);
    return true;
}

static bool should_open(const struct answer *answer, const struct ranked *child, unsigned depth,
                        uint64_t whole)
{
    if (tree_end(&answer->snapshot->tree, child->position) == child->position + 1)
        return false;
    if (top_options(answer->request)->depth)
        return depth < top_options(answer->request)->depth;
    return !top_options(answer->request)->class_pattern && depth < GLANCE_DEPTH &&
           share_of(child->retained, whole) >= GLANCE_SHARE;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep */
static bool add_children(struct answer *answer, json_t *holder, uint32_t parent,
                         const bitset *types, unsigned depth, uint64_t whole)
{
    const struct request *request = answer->request;
    bool glance = depth > 1 && !top_options(request)->depth && !request->limit_given;
    SCOPED(ranking_free)
    struct ranking children = {types, parent, depth == 1 ? top_options(request)->from : 0,
                               .most = glance ? GLANCE_CHILDREN : MIN(request->limit, UINT32_MAX)};
    SCOPED(labelling_free) struct labelling labelling = {0};
    struct long_list list = answer_long_list(answer, holder, depth == 1 ? "objects" : "children");
    if (!list.rows ||
        !ranking_find(&children, &answer->snapshot->heap, &answer->snapshot->tree,
                      answer->work->threads, answer->error) ||
        !label_children(answer, &children, &labelling))
        return false;

    for (size_t i = 0; i < children.kept.count; i++) {
        SCOPED_TEXT struct text via = {0};
        if (labelling.fields.at[i].strength != UNREACHABLE)
            add_reference(&via, &labelling.fields.at[i], true);
        json_t *row = long_list_new_row(answer, &list);
        if (!row || !describe_position(answer, row, children.kept.at[i].position) ||
            !answer_set_text(answer, row, "via", &via) ||
            (should_open(answer, &children.kept.at[i], depth, whole) &&
             !add_children(answer, row, children.kept.at[i].position, NULL, depth + 1, whole)))
            return false;
    }
    struct amount rest = children.rest;
    return !rest.count || answer_set(answer, holder, "omitted",
                                     json_pack("{sI sI sf}", "rows", (json_int_t)rest.count,
                                               "retained", (json_int_t)rest.bytes, "share",
                                               tree_share(&answer->snapshot->tree, rest.bytes)));
}

static bool add_instances(struct answer *answer)
{
    const char *pattern = top_options(answer->request)->class_pattern;
    SCOPED_ARRAY bitset types = {0};
    if (answer->request->argument)
        return fail_usage(answer->error, "give an object or --class, not both");
    return match_types(answer, pattern, &types) &&
           (bitset_count(&types) || fail_unknown_class(answer, pattern)) &&
           add_children(answer, answer->result, 0, &types, 1,
                        tree_retained(&answer->snapshot->tree, 0));
}

/* NONE for garbage. */
static bool find_position(struct answer *answer, const char *argument, uint32_t *position)
{
    const struct snapshot *snapshot = answer->snapshot;
    if (!find_object(answer, argument, position))
        return false;
    if (!snapshot->referrers.position.count)
        return locate_all(&snapshot->heap, &snapshot->tree, answer->work->threads, position, 1,
                          answer->error);
    *position = referrers_position(&snapshot->referrers, *position);
    return true;
}

static bool build(struct answer *answer)
{
    const struct tree *tree = &answer->snapshot->tree;
    const char *argument = answer->request->argument;
    uint32_t position = 0;
    if (top_options(answer->request)->class_pattern)
        return add_instances(answer);
    if (argument) {
        if (!find_position(answer, argument, &position))
            return false;
        if (position == NONE)
            return fail(answer->error, "%s: %s is garbage, so it retains nothing",
                        answer->request->file, argument);
        json_t *parent = json_object();
        if (!answer_set(answer, answer->result, "parent", parent) ||
            !describe_position(answer, parent, position))
            return false;
    }
    return add_children(answer, answer->result, position, NULL, 1, tree_retained(tree, position));
}

static const struct table_column COLUMNS[] = {
    {"retained", "Retained", CELL_SIZE, NULL},
    {"share", "Share", CELL_SHARE, NULL},
    {"shallow", "Shallow", CELL_SIZE, NULL},
    {"id", "Id", CELL_ID, NULL},
    {"via", NULL, CELL_TEXT, NULL},
    {"label", NULL, CELL_TEXT, NULL},
    {"class", "Object", CELL_TEXT, compose_object},
};

static const struct table TABLE = {"objects", COLUMNS, COUNT_OF(COLUMNS)};

static void print(struct page *page, const struct answer *answer)
{
    const json_t *parent = json_object_get(answer->result, "parent");
    const json_t *largest = json_array_get(json_object_get(answer->result, "objects"), 0);
    if (parent) {
        page_write(page, STYLE_STRONG, object_name(parent));
        page_printf(page, STYLE_PLAIN, " %s retains %s (%s)%s", string_at(parent, "id"),
                    readable_size(number_at(parent, "retained")).text,
                    readable_share(real_at(parent, "share")).text,
                    largest || top_options(answer->request)->from ? "" : ": only itself");
        page_newline(page);
    }
    if (parent && largest)
        page_newline(page);
    if (largest)
        table_print(page, &TABLE, answer->result);
    if (!largest && !parent) {
        page_write(page, STYLE_PLAIN, "No reachable objects.");
        page_newline(page);
    }
    if (largest || parent)
        print_next(page, answer, parent ? "why" : "top",
                   string_at(parent ? parent : largest, "id"));
}

static const struct option_spec OPTIONS[] = {
    {"from", "N", "the first row to show, from 0",
     AS_NUMBER(struct top_options, from, 0, INT64_MAX)},
    {"class", "CLASS", "list the instances of this class instead",
     AS_TEXT(struct top_options, class_pattern)},
    {"depth", "N", "how many levels to show, from 1 to 200", AS_DEPTH(struct top_options)},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "the objects that keep the most alive",
    "app.hprof 0x7f3a10 --depth 2",
    "two levels of what one object keeps alive",
    "app.hprof com.acme.Cache",
    "what a class's static fields keep alive",
    "app.hprof --class com.acme.Session --from 100",
    "a class's instances, from the 101st largest",
    NULL,
};

const struct view TOP_VIEW = {
    .name = "top",
    .argument = "[OBJECT]",
    .summary = "the biggest objects, and what each keeps alive",
    .description =
        "Shows the dominator tree: under each object are those that would be freed with it. "
        "Without --depth, only the big objects are opened. --limit applies to each level.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct top_options, 0),
    .default_limit = 10,
    .build = build,
    .print = print,
    .table = &TABLE,
};

#include "analysis/locator.h"
#include "base/quantity.h"
#include "views/objects.h"
#include "views/subjects.h"

/* With no depth given, only big objects are opened, and only their biggest children shown. */
#define GLANCE_DEPTH 4
#define GLANCE_CHILDREN 3
#define GLANCE_SHARE 0.05

struct child {
    uint64_t retained;
    uint32_t node;
    uint32_t position;
};

typedef ARRAY(struct child) child_list;

static int largest_first(const void *left, const void *right)
{
    const struct child *a = left;
    const struct child *b = right;
    return a->retained != b->retained ? COMPARE(b->retained, a->retained)
                                      : COMPARE(a->position, b->position);
}

/* Keeps the largest `limit`, by letting the list grow to twice that and then cutting it back. */
static bool largest_children(const struct tree *tree, uint32_t parent, uint64_t limit,
                             child_list *kept, struct amount *rest, struct error *error)
{
    uint64_t smallest_useful = 0;
    FOR_EACH_CHILD (position, tree, parent) {
        uint64_t retained = tree_retained(tree, position);
        rest->count++;
        rest->bytes += retained;
        if (retained < smallest_useful)
            continue;
        if (!array_push(kept, error, (struct child){retained, tree->node.at[position], position}))
            return false;
        if (kept->count / 2 >= limit) {
            array_sort(kept, largest_first);
            kept->count = limit;
            smallest_useful = kept->at[limit - 1].retained + 1;
        }
    }
    array_sort(kept, largest_first);
    kept->count = MIN(kept->count, limit);
    for (size_t i = 0; i < kept->count; i++) {
        rest->count--;
        rest->bytes -= kept->at[i].retained;
    }
    return true;
}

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

static bool label_children(struct answer *answer, uint32_t parent, const child_list *children,
                           struct labelling *labelling)
{
    labelling->missing = children->count;
    for (uint32_t i = 0; i < children->count; i++)
        if (!map_put(&labelling->child_by_node, children->at[i].node, i, answer->error))
            return false;
    if (!array_resize(&labelling->fields, children->count, answer->error))
        return false;
    if (parent && children->count)
        inspect_fields(&answer->snapshot->interpreter.inspector,
                       answer->snapshot->tree.node.at[parent], label_child, labelling);
    return true;
}

static bool should_open(const struct answer *answer, const struct child *child, unsigned depth,
                        uint64_t whole)
{
    if (answer->snapshot->tree.end.at[child->position] == child->position + 1)
        return false;
    if (answer->request->depth)
        return depth < answer->request->depth;
    return depth < GLANCE_DEPTH && share_of(child->retained, whole) >= GLANCE_SHARE;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep */
static bool add_children(struct answer *answer, json_t *holder, uint32_t parent, unsigned depth,
                         uint64_t whole)
{
    const struct request *request = answer->request;
    bool glance = depth > 1 && !request->depth && !request->limit_given;
    SCOPED_ARRAY child_list children = {0};
    SCOPED(labelling_free) struct labelling labelling = {0};
    struct amount rest = {0};
    json_t *list = answer_new_list(answer, holder, depth == 1 ? "objects" : "children");
    if (!list ||
        !largest_children(&answer->snapshot->tree, parent,
                          glance ? GLANCE_CHILDREN : MIN(request->limit, MAX_ROWS + 1), &children,
                          &rest, answer->error) ||
        !answer_check_rows(answer, children.count) ||
        !label_children(answer, parent, &children, &labelling))
        return false;

    for (size_t i = 0; i < children.count; i++) {
        SCOPED_TEXT struct text via = {0};
        if (labelling.fields.at[i].strength != UNREACHABLE)
            add_reference(&via, &labelling.fields.at[i], true);
        json_t *row = answer_new_row(answer, list);
        if (!row || !describe_position(answer, row, children.at[i].position) ||
            !answer_set_text(answer, row, "via", &via) ||
            (should_open(answer, &children.at[i], depth, whole) &&
             !add_children(answer, row, children.at[i].position, depth + 1, whole)))
            return false;
    }
    return !rest.count ||
           answer_set(answer, holder, "omitted",
                      json_pack("{sI sI sf}", "rows", (json_int_t)rest.count, "retained",
                                (json_int_t)rest.bytes, "share",
                                share_of(rest.bytes, tree_retained(&answer->snapshot->tree, 0))));
}

static bool build(struct answer *answer)
{
    const struct tree *tree = &answer->snapshot->tree;
    const char *argument = answer->request->argument;
    uint32_t position = 0;
    if (argument) {
        if (!find_object(answer, argument, &position) ||
            !locate_all(&answer->snapshot->heap, tree, answer->work->threads, &position, 1,
                        answer->error))
            return false;
        if (position == NONE)
            return fail(answer->error, "%s: %s is garbage, so it retains nothing",
                        answer->request->file, argument);
        json_t *parent = json_object();
        if (!answer_set(answer, answer->result, "parent", parent) ||
            !describe_position(answer, parent, position))
            return false;
    }
    return add_children(answer, answer->result, position, 1, tree_retained(tree, position));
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
                    readable_share(real_at(parent, "share")).text, largest ? "" : ": only itself");
        page_newline(page);
    }
    if (parent && largest)
        page_newline(page);
    if (largest)
        table_print(page, &TABLE, answer->result);
    if (largest || parent)
        print_next(page, answer, parent ? "why" : "top",
                   string_at(parent ? parent : largest, "id"));
}

static const char *const EXAMPLES[] = {
    "app.hprof",
    "the objects that keep the most alive",
    "app.hprof 0x7f3a10 --depth 2",
    "two levels of what one object keeps alive",
    "app.hprof com.acme.Cache",
    "what a class's static fields keep alive",
    NULL,
};

const struct view TOP_VIEW = {
    .name = "top",
    .argument = "[OBJECT]",
    .summary = "the biggest objects, and what each keeps alive",
    .description =
        "Shows the dominator tree: under each object are those that would be freed with it. "
        "OBJECT is an id, a class's name for its static fields, or Class.field. Without --depth, "
        "only the big "
        "objects are opened. --limit applies to each level.",
    .examples = EXAMPLES,
    .options = TAKES_DEPTH | TAKES_CSV,
    .default_limit = 10,
    .build = build,
    .print = print,
    .table = &TABLE,
};

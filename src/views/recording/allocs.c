/* `holdfast allocs`: a recording's sampled allocations that survive, by the line that made them. */
#include "base/quantity.h"
#include "events/allocation_samples.h"
#include "views/recording/recordings.h"
#include "views/recording/timeline.h"
#include "views/stacks.h"

#include <string.h>

#define FRAMES_IN_TEXT 6

/* A line of the user's code, with all that the runtime's classes allocate for it. */
struct allocation_site {
    struct survivors total;
    const struct survivors *largest; /* of its stacks and classes */
};

typedef ARRAY(struct allocation_site) allocation_sites;

static int compare_survivors(const struct survivors *a, const struct survivors *b)
{
    if (a->byte_nanoseconds != b->byte_nanoseconds)
        return COMPARE(b->byte_nanoseconds, a->byte_nanoseconds);
    return a->allocated_bytes != b->allocated_bytes
               ? COMPARE(b->allocated_bytes, a->allocated_bytes)
               : COMPARE(a->stack, b->stack);
}

static int longest_held_first(const void *left, const void *right)
{
    return compare_survivors(left, right);
}

static void add_to_site(struct allocation_site *site, const struct survivors *row)
{
    struct survivors *total = &site->total;
    total->allocated_bytes += row->allocated_bytes;
    total->live_bytes += row->live_bytes;
    total->live_objects += row->live_objects;
    total->byte_nanoseconds += row->byte_nanoseconds;
    total->live_samples += row->live_samples;
    total->oldest = MAX(total->oldest, row->oldest);
    if (!site->largest || compare_survivors(row, site->largest) < 0)
        site->largest = row;
    total->stack = site->largest->stack;
}

static bool gather_sites(struct opened_recording *opened, const struct language *language,
                         const struct survival *survival, allocation_sites *sites,
                         struct error *error)
{
    SCOPED(map_free) struct map rows = {0};
    for (size_t i = 0; i < survival->rows.count; i++) {
        const json_t *stack = name_stack(&opened->namer, survival->rows.at[i].stack, error);
        uint64_t key = place_key(users_frame(language, stack));
        if (!stack || (map_get(&rows, key) == NONE &&
                       (!map_put(&rows, key, (uint32_t)sites->count, error) ||
                        !array_push(sites, error, (struct allocation_site){0}))))
            return false;
        add_to_site(&sites->at[map_get(&rows, key)], &survival->rows.at[i]);
    }
    array_sort(sites, longest_held_first);
    return true;
}

static json_int_t whole(double estimate)
{
    return (json_int_t)MIN(estimate + 0.5, 0x1p62);
}

static bool describe_site(struct answer *answer, struct opened_recording *opened, json_t *row,
                          const struct language *language, const struct allocation_site *site)
{
    const struct survivors *total = &site->total;
    return row &&
           describe_place(
               answer, row,
               users_frame(language, name_stack(&opened->namer, total->stack, answer->error))) &&
           answer_merge(
               answer, row,
               json_pack(
                   "{ss sI sI sI sI sI sI}", "class",
                   defined_name(&opened->recorded.definitions, site->largest->class_name),
                   "live_bytes", whole(total->live_bytes), "live_objects",
                   whole(total->live_objects), "live_samples", (json_int_t)total->live_samples,
                   "age_ns",
                   whole(total->live_bytes > 0 ? total->byte_nanoseconds / total->live_bytes : 0),
                   "oldest_ns", (json_int_t)total->oldest, "allocated_bytes",
                   whole(total->allocated_bytes))) &&
           set_stack(answer, opened, row, "stack", total->stack);
}

static bool add_totals(struct answer *answer, const struct survival *survival)
{
    struct allocation_site all = {0};
    for (size_t i = 0; i < survival->rows.count; i++)
        add_to_site(&all, &survival->rows.at[i]);
    return answer_merge(answer, answer->result,
                        json_pack("{sI sI sI sI sI sI}", "live_bytes", whole(all.total.live_bytes),
                                  "allocated_bytes", whole(all.total.allocated_bytes),
                                  "unjudged_bytes", whole(survival->unjudged_bytes), "samples",
                                  (json_int_t)survival->samples, "collections",
                                  (json_int_t)survival->collections, "duration_ns",
                                  (json_int_t)survival->duration));
}

/* Past this, the smaller stacks count only toward the frames that they share with the larger. */
#define MOST_NODES 10000

struct grower {
    struct answer *answer;
    size_t node_count;
    bool failed;
};

static int most_bytes_first(const void *left, const void *right)
{
    const struct survivors *a = *(const struct survivors *const *)left;
    const struct survivors *b = *(const struct survivors *const *)right;
    return a->live_bytes != b->live_bytes ? COMPARE(b->live_bytes, a->live_bytes)
           : a->allocated_bytes != b->allocated_bytes
               ? COMPARE(b->allocated_bytes, a->allocated_bytes)
               : COMPARE(a, b);
}

static void add_to(json_t *node, const char *key, double bytes)
{
    json_integer_set(json_object_get(node, key),
                     (json_int_t)MIN((double)change_at(node, key) + bytes + 0.5, 0x1p62));
}

/* Returns the list of the node's children; NULL if there is no room for it, or on failure. */
static json_t *charge(struct grower *grower, json_t *list, const char *name,
                      const struct survivors *row)
{
    size_t i = 0;
    while (i < json_array_size(list) &&
           strcmp(string_at(json_array_get(list, i), "name"), name) != 0)
        i++;
    if (i == json_array_size(list) && grower->node_count++ < MOST_NODES)
        grower->failed |= !answer_add_row(grower->answer, list,
                                          json_pack("{ss si si s[]}", "name", name, "live_bytes", 0,
                                                    "allocated_bytes", 0, "children"));
    json_t *node = json_array_get(list, i);
    add_to(node, "live_bytes", row->live_bytes);
    add_to(node, "allocated_bytes", row->allocated_bytes);
    return json_object_get(node, "children");
}

/* Sets `tree`, of each class, then the methods that allocated it, and then their callers. It grows
 * from the innermost frames, since samples' stacks often lack the outermost. */
static bool add_allocation_tree(struct answer *answer, struct opened_recording *opened,
                                const struct survival *survival)
{
    struct grower grower = {.answer = answer};
    SCOPED_ARRAY ARRAY(const struct survivors *) rows = {0};
    json_t *tree = answer_new_list(answer, answer->result, "tree");
    if (!tree || !array_resize(&rows, survival->rows.count, answer->error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        rows.at[i] = &survival->rows.at[i];
    array_sort(&rows, most_bytes_first);
    for (size_t i = 0; i < rows.count && !grower.failed; i++) {
        const struct survivors *row = rows.at[i];
        const json_t *stack = name_stack(&opened->namer, row->stack, answer->error);
        if (!stack)
            return false;
        const char *class_name = defined_name(&opened->recorded.definitions, row->class_name);
        json_t *list = charge(&grower, tree, *class_name ? class_name : "(any type)", row);
        for (size_t depth = 0; list && depth < MIN(json_array_size(stack), MAX_DEPTH); depth++)
            list = charge(&grower, list, string_at(json_array_get(stack, depth), "function"), row);
    }
    return !grower.failed;
}

static bool build(struct answer *answer)
{
    if (answer->snapshot)
        return describe_timeline(answer);
    SCOPED(close_recording) struct opened_recording opened = {0};
    SCOPED(survival_free) struct survival survival = {0};
    SCOPED_ARRAY allocation_sites sites = {0};
    if (!open_recording(answer, &opened) || !read_survival(answer, &opened, &survival))
        return false;
    const struct language *language =
        language_named(text_string(&opened.recorded.recording.process.language));
    language = language ? language : answer->recording->language;
    if (!gather_sites(&opened, language, &survival, &sites, answer->error) ||
        !add_totals(answer, &survival))
        return false;
    json_t *list = answer_new_list(answer, answer->result, "sites");
    size_t shown = MIN(sites.count, answer->request->limit);
    for (size_t i = 0; list && i < shown; i++)
        if (!describe_site(answer, &opened, answer_new_row(answer, list), language, &sites.at[i]))
            return false;
    return list && answer_omit(answer, answer->result, NULL, sites.count - shown) &&
           (answer->request->form != FORM_JSON || add_allocation_tree(answer, &opened, &survival));
}

static void print_site(struct page *page, size_t rank, const json_t *site)
{
    SCOPED_TEXT struct text place = {0};
    compose_place(site, &place);
    page->failed |= place.failed;
    size_t indent = print_rank(page, rank);
    if (number_at(site, "live_bytes"))
        page_printf(page, STYLE_STRONG, "%s live for %s  ",
                    readable_size(number_at(site, "live_bytes")).text,
                    readable_duration(number_at(site, "age_ns")).text);
    else
        page_write(page, STYLE_STRONG, "none live  ");
    page_write(page, STYLE_ACCENT, text_string(&place));
    page_newline(page);
    page_indent(page, indent);
    page_printf(page, STYLE_PLAIN, "of %s allocated here%s%s",
                readable_size(number_at(site, "allocated_bytes")).text,
                *string_at(site, "class") ? ", mostly " : "", string_at(site, "class"));
    if (number_at(site, "live_bytes")) {
        page_printf(page, STYLE_PLAIN, "; from %s live sample%s",
                    readable_count(number_at(site, "live_samples")).text,
                    plural(number_at(site, "live_samples")));
        print_stack(page, indent, json_object_get(site, "stack"), FRAMES_IN_TEXT);
    }
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *sites = json_object_get(result, "sites");
    if (!json_object_get(result, "duration_ns")) {
        print_timeline(page, result);
        return;
    }
    page_printf(page, STYLE_STRONG, "About %s is live",
                readable_size(number_at(result, "live_bytes")).text);
    page_printf(page, STYLE_PLAIN, ", of %s allocated in %s (%s sample%s)",
                readable_size(number_at(result, "allocated_bytes")).text,
                readable_duration(number_at(result, "duration_ns")).text,
                readable_count(number_at(result, "samples")).text,
                plural(number_at(result, "samples")));
    page_newline(page);
    for (size_t i = 0; i < json_array_size(sites); i++)
        print_site(page, i + 1, json_array_get(sites, i));
    print_omitted(page, result);
}

static const struct table_column COLUMNS[] = {
    {"live_bytes", NULL, CELL_SIZE, NULL},
    {"age_ns", NULL, CELL_COUNT, NULL},
    {"allocated_bytes", NULL, CELL_SIZE, NULL},
    {"function", NULL, CELL_TEXT, NULL},
    {"file", NULL, CELL_TEXT, NULL},
    {"line", NULL, CELL_COUNT, NULL},
    {"class", NULL, CELL_TEXT, NULL},
};

static const struct table TABLE = {"sites", COLUMNS, COUNT_OF(COLUMNS)};

static const char *const EXAMPLES[] = {"app.hfr", "find where the survivors were allocated", NULL};

const struct view ALLOCS_VIEW = {
    .name = "allocs",
    .summary = "where the objects that stay alive were allocated",
    .description =
        "Ranks the lines of your code by the bytes that they allocated and that are still alive, "
        "times their age, so that churn does not hide a slow leak. The figures are estimates from "
        "the samples of holdfast record --allocs. For a V8 allocation timeline, it ranks functions "
        "by their live bytes.",
    .examples = EXAMPLES,
    .needs = NEEDS_EVENTS | NEEDS_STACKS,
    .default_limit = 10,
    .build = build,
    .print = print,
    .table = &TABLE,
};

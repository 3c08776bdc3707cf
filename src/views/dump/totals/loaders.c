#include "analysis/loader_census.h"
#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/pins.h"
#include "views/dump/subjects.h"

#include <string.h>

struct loaders_options {
    uint64_t from;
};
DEFINE_OPTIONS(loaders_options)

#define BOOT_LOADER "(boot loader)"
#define LONGEST_NAME 200

/* A path costs a few reads, so a larger group's pins are those of an even sample. */
#define MOST_PATHS 50

#define DUPLICATES_IN_TEXT 5
#define PINS_IN_TEXT 3

/* Counts one more for the row that has the text under the key, and keeps the commonest first.
 * Returns the row; a new one has only those two members. */
static json_t *tally(struct answer *answer, json_t *list, const char *key, const char *text)
{
    size_t at = 0;
    while (at < json_array_size(list) &&
           strcmp(string_at(json_array_get(list, at), key), text) != 0)
        at++;
    if (at == json_array_size(list) &&
        !answer_add_row(answer, list, json_pack("{ss si}", key, text, "count", 0)))
        return NULL;
    json_auto_t *row = json_incref(json_array_get(list, at));
    uint64_t count = number_at(row, "count") + 1;
    json_integer_set(json_object_get(row, "count"), (json_int_t)count);
    for (; at && number_at(json_array_get(list, at - 1), "count") < count; at--)
        json_array_set(list, at, json_array_get(list, at - 1));
    json_array_set(list, at, row);
    return json_array_get(list, at);
}

static const char *class_of_loader(const struct heap *heap, uint32_t node)
{
    return node == NONE ? BOOT_LOADER : heap_class_name(heap, node);
}

static bool describe_defined(struct answer *answer, json_t *row, const struct defined *defined)
{
    return answer_merge(answer, row,
                        json_pack("{sI sI sI sI sI}", "classes", (json_int_t)defined->classes,
                                  "duplicates", (json_int_t)defined->duplicates, "instances",
                                  (json_int_t)defined->instances.count, "shallow",
                                  (json_int_t)defined->instances.bytes, "retained",
                                  (json_int_t)defined->retained));
}

static bool describe_group(struct answer *answer, struct namer *namer, json_t *row,
                           const struct loader_census *census, const struct loader_group *group)
{
    const struct counted_loader *members = census->loaders.at + group->first;
    if (!row ||
        !answer_merge(
            answer, row,
            json_pack("{ss sI sI sI s[] s[]}", "class", group->name ? group->name : BOOT_LOADER,
                      "count", (json_int_t)group->count, "stopped", (json_int_t)group->stopped,
                      "unreachable", (json_int_t)group->unreachable, "parents", "pins")) ||
        !describe_defined(answer, row, &group->defined))
        return false;
    if (!group->name)
        return true;
    for (size_t i = 0; i < group->count && !namer->heap->reader->lacks_fields; i++)
        if (!tally(answer, json_object_get(row, "parents"), "class",
                   class_of_loader(namer->heap, members[i].facts.parent)))
            return false;
    size_t taken = MIN(group->count, MOST_PATHS);
    for (size_t i = 0; i < taken; i++) {
        SCOPED(pin_free) struct pin pin = {0};
        uint32_t node = members[i * group->count / taken].node;
        if (!find_pin(namer, node, node, &pin))
            return false;
        json_t *like =
            tally(answer, json_object_get(row, "pins"), "pattern", text_string(&pin.pattern));
        if (!like || (number_at(like, "count") == 1
                          ? !describe_pin(answer, like, &pin)
                          : !answer_set_text(answer, like, "holder", &pin.pattern)))
            return false;
    }
    for (size_t i = 0; i < json_array_size(json_object_get(row, "pins")); i++)
        json_object_del(json_array_get(json_object_get(row, "pins"), i), "pattern");
    return answer_merge(answer, row,
                        json_pack("{ss sI}", "id",
                                  inspect_id(&namer->interpreter->inspector, members->node).text,
                                  "sampled", (json_int_t)taken));
}

/* A loader's name is the program's data. */
static bool describe_member(struct answer *answer, struct namer *namer, json_t *row,
                            const struct counted_loader *loader)
{
    struct interpreter *interpreter = namer->interpreter;
    SCOPED_TEXT struct text name = {0};
    SCOPED(pin_free) struct pin pin = {0};
    if (shows_text(interpreter))
        interpreter->language->add_text(&interpreter->inspector, loader->facts.name, LONGEST_NAME,
                                        &name);
    uint32_t parent = loader->facts.parent;
    return row &&
           describe_object(answer, row, loader->node, heap_type_of(namer->heap, loader->node)) &&
           answer_set_text(answer, row, "name", &name) &&
           describe_defined(answer, row, &loader->defined) &&
           answer_merge(answer, row,
                        json_pack("{sb s{}}", "stopped", loader->facts.is_stopped, "pin")) &&
           (namer->heap->reader->lacks_fields ||
            answer_set(answer, row, "parent",
                       json_pack("{ss ss*}", "class", class_of_loader(namer->heap, parent), "id",
                                 parent == NONE
                                     ? NULL
                                     : inspect_id(&interpreter->inspector, parent).text))) &&
           find_pin(namer, loader->node, loader->node, &pin) &&
           describe_pin(answer, json_object_get(row, "pin"), &pin);
}

static bool add_members(struct answer *answer, struct namer *namer,
                        const struct loader_census *census)
{
    const struct request *request = answer->request;
    SCOPED_ARRAY bitset types = {0};
    if (!match_types(answer, request->argument, &types))
        return false;
    if (!bitset_count(&types))
        return fail_unknown_class(answer, request->argument);
    struct long_list list = answer_long_list(answer, answer->result, "members");
    uint64_t from = loaders_options(request)->from;
    uint64_t seen = 0;
    for (const struct counted_loader *loader = census->loaders.at;
         list.rows && loader < array_end(&census->loaders); loader++)
        if (loader->node != NONE && bitset_has(&types, heap_type_of(namer->heap, loader->node)) &&
            seen++ >= from && list.count < request->limit &&
            !describe_member(answer, namer, long_list_new_row(answer, &list), loader))
            return false;
    if (list.rows && !seen)
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: no reachable class loader is a %s",
                       answer->file->source.name, request->argument);
    return list.rows &&
           answer_omit(answer, answer->result, "members", seen - MIN(seen, from + list.count));
}

static bool add_groups(struct answer *answer, struct namer *namer,
                       const struct loader_census *census)
{
    uint64_t limit = answer->request->limit;
    json_t *list = answer_new_list(answer, answer->result, "loaders");
    size_t shown = MIN(census->groups.count, limit);
    for (size_t i = 0; list && i < shown; i++)
        if (!describe_group(answer, namer, answer_new_row(answer, list), census,
                            &census->groups.at[i]))
            return false;
    if (!list || !answer_omit(answer, answer->result, NULL, census->groups.count - shown))
        return false;
    list = answer_new_list(answer, answer->result, "duplicates");
    shown = MIN(census->duplicates.count, limit);
    for (const struct duplicate_class *class = census->duplicates.at;
         list && shown && class < census->duplicates.at + shown; class ++)
        if (!answer_add_row(
                answer, list,
                json_pack("{ss sI}", "name", class->name, "count", (json_int_t) class->count)))
            return false;
    return list &&
           answer_omit(answer, answer->result, "duplicates", census->duplicates.count - shown);
}

static bool build(struct answer *answer)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(loader_census_free) struct loader_census census = {0};
    SCOPED(namer_free) struct namer namer = {0};
    if (!snapshot->interpreter.language->runtime)
        return fail(answer->error, "%s: this runtime has no class loaders",
                    answer->file->source.name);
    if (!answer->request->argument && loaders_options(answer->request)->from)
        return fail_usage(answer->error, "--from goes with a class of loaders");
    if (!take_loader_census(&snapshot->interpreter, &snapshot->tree, answer->work->threads, &census,
                            answer->error) ||
        !namer_init(&namer, &snapshot->interpreter, &snapshot->tree, answer->work->threads,
                    answer->error))
        return false;
    uint64_t classes = 0;
    for (size_t i = 0; i < census.groups.count; i++)
        classes += census.groups.at[i].defined.classes;
    return answer_merge(answer, answer->result,
                        json_pack("{sI sI}", "count", (json_int_t)census.loaders.count, "classes",
                                  (json_int_t)classes)) &&
           (answer->request->argument ? add_members : add_groups)(answer, &namer, &census);
}

static const struct table_column COLUMNS[] = {
    {"count", "Loaders", CELL_COUNT, NULL},         {"classes", "Classes", CELL_COUNT, NULL},
    {"duplicates", "Duplicates", CELL_COUNT, NULL}, {"instances", "Instances", CELL_COUNT, NULL},
    {"retained", "Retained", CELL_SIZE, NULL},      {"id", NULL, CELL_ID, NULL},
    {"class", "Class of loader", CELL_TEXT, NULL},
};

static const struct table TABLE = {"loaders", COLUMNS, COUNT_OF(COLUMNS)};

static bool write_csv(FILE *out, const json_t *result)
{
    const char *key = json_object_get(result, "members") ? "members" : TABLE.rows_key;
    return table_write_csv(out, &(struct table){key, COLUMNS, COUNT_OF(COLUMNS)}, result);
}

static void begin_detail(struct page *page, size_t indent, const char *title)
{
    page_indent(page, indent);
    page_write(page, STYLE_FAINT, title);
    page_indent(page, 0);
}

static void print_group(struct page *page, const json_t *group)
{
    const json_t *parents = json_object_get(group, "parents");
    const json_t *pins = json_object_get(group, "pins");
    uint64_t count = number_at(group, "count");
    page_newline(page);
    page_write(page, STYLE_STRONG, string_at(group, "class"));
    page_printf(page, STYLE_PLAIN, ", %s loader%s", readable_count(count).text, plural(count));
    if (number_at(group, "stopped"))
        page_printf(page, STYLE_ALERT, ", %s closed or stopped",
                    readable_count(number_at(group, "stopped")).text);
    if (number_at(group, "unreachable"))
        page_printf(page, STYLE_PLAIN, ", and %s in garbage",
                    readable_count(number_at(group, "unreachable")).text);
    page_newline(page);
    for (size_t i = 0; i < json_array_size(parents); i++) {
        const json_t *parent = json_array_get(parents, i);
        begin_detail(page, 2, "parent: ");
        page_write(page, STYLE_PLAIN, string_at(parent, "class"));
        if (json_array_size(parents) > 1)
            page_printf(page, STYLE_PLAIN, ", of %s",
                        readable_count(number_at(parent, "count")).text);
        page_newline(page);
    }
    for (size_t i = 0; i < MIN(json_array_size(pins), PINS_IN_TEXT); i++) {
        const json_t *pin = json_array_get(pins, i);
        begin_detail(page, 2, "pinned: ");
        if (count > 1)
            page_printf(page, STYLE_PLAIN, "%s ", readable_count(number_at(pin, "count")).text);
        if (number_at(group, "sampled") < count)
            page_printf(page, STYLE_PLAIN, "of a sample of %s ",
                        readable_count(number_at(group, "sampled")).text);
        page_write(page, STYLE_PLAIN, "by ");
        print_pin(page, pin);
    }
    if (json_array_size(pins) > PINS_IN_TEXT) {
        begin_detail(page, 2, "pinned: ");
        page_printf(page, STYLE_FAINT, "(%zu more ways)", json_array_size(pins) - PINS_IN_TEXT);
        page_newline(page);
    }
}

static void print_duplicates(struct page *page, const struct answer *answer)
{
    const json_t *duplicates = json_object_get(answer->result, "duplicates");
    uint64_t count = json_array_size(duplicates) + omitted_from(answer->result, "duplicates");
    size_t shown = MIN(json_array_size(duplicates),
                       answer->request->limit_given ? SIZE_MAX : DUPLICATES_IN_TEXT);
    if (!count)
        return;
    page_newline(page);
    page_printf(page, STYLE_STRONG, "%s class%s defined by several loaders",
                readable_count(count).text, count == 1 ? " is" : "es are");
    page_newline(page);
    for (size_t i = 0; i < shown; i++) {
        page_indent(page, 2);
        page_printf(page, STYLE_PLAIN, "%s, by %s",
                    string_at(json_array_get(duplicates, i), "name"),
                    readable_count(number_at(json_array_get(duplicates, i), "count")).text);
        page_newline(page);
    }
    if (shown < count) {
        page_indent(page, 2);
        page_printf(page, STYLE_FAINT, "(%s more; raise --limit to see them)",
                    readable_count(count - shown).text);
        page_newline(page);
    }
}

static void print_groups(struct page *page, const struct answer *answer)
{
    const json_t *groups = json_object_get(answer->result, "loaders");
    const json_t *busiest = NULL;
    table_print(page, &TABLE, answer->result);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        if (!json_object_get(group, "id"))
            continue;
        print_group(page, group);
        if (!busiest || number_at(group, "duplicates") > number_at(busiest, "duplicates"))
            busiest = group;
    }
    print_duplicates(page, answer);
    if (busiest)
        print_next(page, answer, "loaders", string_at(busiest, "class"));
}

static void print_member(struct page *page, size_t rank, const json_t *row)
{
    const json_t *parent = json_object_get(row, "parent");
    size_t indent = print_rank(page, rank);
    page_printf(page, STYLE_STRONG, "%s  ", readable_size(number_at(row, "retained")).text);
    page_printf(page, STYLE_PLAIN, "%s %s", string_at(row, "class"), string_at(row, "id"));
    if (json_object_get(row, "name"))
        page_printf(page, STYLE_PLAIN, " \"%s\"", string_at(row, "name"));
    if (json_is_true(json_object_get(row, "stopped")))
        page_write(page, STYLE_ALERT, ", closed or stopped");
    page_newline(page);
    page_indent(page, indent);
    page_printf(
        page, STYLE_PLAIN, "%s class%s with %s instance%s",
        readable_count(number_at(row, "classes")).text, number_at(row, "classes") == 1 ? "" : "es",
        readable_count(number_at(row, "instances")).text, plural(number_at(row, "instances")));
    if (number_at(row, "duplicates"))
        page_printf(page, STYLE_PLAIN, "; other loaders define %s of them too",
                    readable_count(number_at(row, "duplicates")).text);
    page_newline(page);
    if (parent) {
        begin_detail(page, indent, "parent: ");
        page_printf(page, STYLE_PLAIN, "%s%s%s", string_at(parent, "class"),
                    *string_at(parent, "id") ? " " : "", string_at(parent, "id"));
        page_newline(page);
    }
    begin_detail(page, indent, "pinned: ");
    page_write(page, STYLE_PLAIN, "by ");
    print_pin(page, json_object_get(row, "pin"));
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *members = json_object_get(answer->result, "members");
    if (!members) {
        print_groups(page, answer);
        return;
    }
    uint64_t rank = loaders_options(answer->request)->from;
    uint64_t omitted = omitted_from(answer->result, "members");
    page_printf(page, STYLE_STRONG, "Loaders of %s", answer->request->argument);
    page_newline(page);
    SCOPED_ROWS struct rows rows = {.list = members};
    for (const json_t *row; (row = rows_next(&rows));)
        print_member(page, ++rank, row);
    if (omitted) {
        page_newline(page);
        page_printf(page, STYLE_FAINT, "(%s more; raise --limit to see them)",
                    readable_count(omitted).text);
        page_newline(page);
    }
    if (json_array_size(members))
        print_next(page, answer, "why", string_at(json_array_get(members, 0), "id"));
}

static const struct option_spec OPTIONS[] = {
    {"from", "N", "with a class, the first of its loaders to show, from 0",
     AS_NUMBER(struct loaders_options, from, 0, INT64_MAX)},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "see which loaders pile up, and which classes are loaded twice",
    "app.hprof ParallelWebappClassLoader",
    "each loader of one class",
    NULL,
};

const struct view LOADERS_VIEW = {
    .name = "loaders",
    .argument = "[CLASS]",
    .summary = "class loaders, with their classes, duplicates, parents and what pins them",
    .description =
        "Groups a JVM's or Android's class loaders by their class. A duplicate is a class whose "
        "name another loader defines too. A pin is a reference to a loader, to one of its classes "
        "or to an instance, and keeps all its classes. frees shows any further pins. Retained "
        "leaves out instances that something else holds. With CLASS, lists each such loader.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct loaders_options, 0),
    .default_limit = 20,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
    .table = &TABLE,
    .write_csv = write_csv,
};

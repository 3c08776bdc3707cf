#include "analysis/suspects/contents.h"
#include "base/quantity.h"
#include "views/dump/frees/survivors.h"
#include "views/dump/frees/targets.h"
#include "views/dump/objects.h"
#include "views/dump/off_heap_rows.h"

#include <string.h>

/* A weak map's value may hold another weak map, and each round follows one more. */
#define MOST_ROUNDS 8

static bool find_all_freed(struct answer *answer, struct letting_go *letting_go,
                           struct freed *freed)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct language *language = snapshot->interpreter.language;
    SCOPED(map_free) struct map is_cut = {0};
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        SCOPED_ARRAY u64_array broken = {0};
        size_t before = is_cut.count;
        freed_free(freed);
        if (!find_freed(&snapshot->heap, &snapshot->tree, letting_go, freed, answer->error) ||
            (language->add_broken_edges &&
             !language->add_broken_edges(&snapshot->interpreter, &freed->nodes, &broken,
                                         answer->error)))
            return false;
        for (const uint64_t *edge = broken.at; edge < array_end(&broken); edge++)
            if (!bitset_has(&freed->nodes, (uint32_t)*edge) && map_get(&is_cut, *edge) == NONE &&
                (!map_put(&is_cut, *edge, 0, answer->error) ||
                 !cut_another(letting_go, (uint32_t)(*edge >> 32), (uint32_t)*edge, answer->error)))
                return false;
        if (is_cut.count == before)
            return true;
    }
    freed_free(freed);
    return find_freed(&snapshot->heap, &snapshot->tree, letting_go, freed, answer->error) &&
           answer_warn(answer, "weak maps lie more than %d deep here, so more may be freed",
                       MOST_ROUNDS);
}

static bool add_classes(struct answer *answer, const struct freed *freed)
{
    const struct snapshot *snapshot = answer->snapshot;
    SCOPED(contents_free) struct contents contents = {0};
    if (!find_contents(&snapshot->heap, &snapshot->tree, &freed->positions, NULL, &contents,
                       answer->error))
        return false;
    size_t shown = MIN(contents.by_type.count, answer->request->limit);
    return describe_classes(answer, answer->result, "classes", &contents, shown) &&
           answer_omit(answer, answer->result, NULL, contents.by_type.count - shown);
}

static bool add_off_heap(struct answer *answer, const struct freed *freed)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(off_heap_free) struct off_heap found = {0};
    struct off_heap_account account = {0};
    if (freed->positions.count &&
        !find_off_heap(&snapshot->interpreter, &snapshot->tree.strength, &found, answer->error))
        return false;
    for (const struct off_heap_block *block = found.blocks.at; block < array_end(&found.blocks);
         block++)
        if (block->node != NONE && bitset_has(&freed->nodes, block->node))
            account_add(&account, block);
    return describe_off_heap(answer, answer->result, &account);
}

static bool is_repeated(const struct request *request, size_t argument)
{
    for (size_t i = 0; i < argument; i++)
        if (strcmp(request->arguments[i], request->arguments[argument]) == 0)
            return true;
    return false;
}

static bool build(struct answer *answer)
{
    const struct request *request = answer->request;
    SCOPED(targets_free) struct targets targets = {0};
    SCOPED(freed_free) struct freed freed = {0};
    json_t *list = answer_new_list(answer, answer->result, "let_go");
    for (size_t i = 0; list && i < request->argument_count; i++)
        if (!is_repeated(request, i) &&
            !add_target(answer, request->arguments[i], &targets, answer_new_row(answer, list)))
            return false;
    return list && find_all_freed(answer, &targets.letting_go, &freed) &&
           answer_merge(answer, answer->result,
                        json_pack("{sI sI sf sI sI}", "bytes", (json_int_t)freed.amount.bytes,
                                  "objects", (json_int_t)freed.amount.count, "share",
                                  tree_share(&answer->snapshot->tree, freed.amount.bytes),
                                  "weakly_held", (json_int_t)freed.weakly_held, "softly_kept",
                                  (json_int_t)freed.softly_kept)) &&
           add_off_heap(answer, &freed) && add_classes(answer, &freed) &&
           describe_survivors(answer, &targets.letting_go, &freed);
}

static const struct table_column COLUMNS[] = {
    {"count", "Count", CELL_COUNT, NULL},
    {"shallow", "Shallow", CELL_SIZE, NULL},
    {"name", "Freed class", CELL_TEXT, NULL},
};

static const struct table TABLE = {"classes", COLUMNS, COUNT_OF(COLUMNS)};

static void print_target(struct page *page, const json_t *target)
{
    const char *kind = string_at(target, "kind");
    uint64_t count = number_at(target, "count");
    struct readable many = readable_count(count);
    page_indent(page, 2);
    page_write(page, STYLE_ACCENT, string_at(target, "what"));
    if (strcmp(kind, "instances") == 0)
        page_printf(page, STYLE_FAINT, ", %s instance%s", many.text, plural(count));
    else if (strcmp(kind, "entries") == 0)
        page_printf(page, STYLE_FAINT, ", %s entr%s", many.text, count == 1 ? "y" : "ies");
    else if (strcmp(kind, "object") == 0)
        page_write(page, STYLE_FAINT, ", the object, whatever refers to it");
    else if (!count)
        page_write(page, STYLE_FAINT, ", which holds nothing alone");
    else if (strcmp(kind, "field") == 0)
        page_printf(page, STYLE_FAINT, ", in %s instance%s", many.text, plural(count));
    else if (count > 1)
        page_printf(page, STYLE_FAINT, ", %s references", many.text);
    page_newline(page);
}

static void print_freed(struct page *page, const json_t *result)
{
    uint64_t bytes = number_at(result, "bytes");
    uint64_t objects = number_at(result, "objects");
    page_write(page, STYLE_PLAIN, "would free ");
    page_write(page, STYLE_STRONG, bytes ? readable_size(bytes).text : "nothing");
    if (bytes)
        page_printf(page, STYLE_PLAIN, " (%s) in %s object%s",
                    readable_share(real_at(result, "share")).text, readable_count(objects).text,
                    plural(objects));
    if (off_heap_at(result)) {
        page_write(page, STYLE_PLAIN, ", and off the heap ");
        print_off_heap_kinds(page, result);
    }
    page_write(page, STYLE_PLAIN, ".");
    if (number_at(result, "weakly_held") > bytes / 100)
        page_printf(page, STYLE_PLAIN, " The collector can already free %s of that.",
                    readable_size(number_at(result, "weakly_held")).text);
    if (number_at(result, "softly_kept") > bytes / 100)
        page_printf(page, STYLE_PLAIN,
                    " Soft references would keep %s of that until memory runs short.",
                    readable_size(number_at(result, "softly_kept")).text);
    page_newline(page);
}

static void print_survivor(struct page *page, const struct snapshot *snapshot, const json_t *row)
{
    uint64_t count = number_at(row, "count");
    page_indent(page, 2);
    page_printf(page, STYLE_STRONG, "%s  ", readable_size(number_at(row, "retained")).text);
    page_indent(page, 0);
    if (count > 1)
        page_printf(page, STYLE_PLAIN, "%s %s, such as %s", readable_count(count).text,
                    spoken_name(snapshot, string_at(row, "class")), string_at(row, "id"));
    else
        page_printf(page, STYLE_PLAIN, "%s %s", spoken_name(snapshot, object_name(row)),
                    string_at(row, "id"));
    if (json_object_get(row, "holder")) {
        page_write(page, STYLE_PLAIN, ", held by ");
        page_write(page, STYLE_ACCENT, string_at(row, "holder"));
    }
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *targets = json_object_get(result, "let_go");
    const json_t *survivors = json_object_get(result, "still_held");
    page_write(page, STYLE_PLAIN, "Letting go of");
    page_newline(page);
    for (size_t i = 0; i < json_array_size(targets); i++)
        print_target(page, json_array_get(targets, i));
    print_freed(page, result);
    if (json_array_size(json_object_get(result, "classes"))) {
        page_newline(page);
        table_print(page, &TABLE, result);
    }
    if (!json_array_size(survivors))
        return;
    page_newline(page);
    page_printf(page, STYLE_PLAIN, "Of what that refers to, %s would stay:",
                readable_size(number_at(result, "still_held_bytes")).text);
    page_newline(page);
    for (size_t i = 0; i < json_array_size(survivors); i++)
        print_survivor(page, answer->snapshot, json_array_get(survivors, i));
    print_next(page, answer, "why", string_at(json_array_get(survivors, 0), "id"));
}

static const char *const EXAMPLES[] = {
    "app.hprof Presence.online Rooms.members",
    "clear two fields at once",
    "app.hprof com.acme.Session",
    "let go of all the sessions",
    "app.hprof Session.history",
    "clear one field in every session",
    "app.hprof 'Cache.MAP[\"eu\"]' 0x7f3a10",
    "drop one value from a map, and one object from everywhere",
    "app.heapsnapshot cache 'globalThis.jobs[*]'",
    "clear a variable, and empty an array",
    NULL,
};

const struct view FREES_VIEW = {
    .name = "frees",
    .argument = "WHAT...",
    .summary = "what would be freed if some fields, objects or classes were let go",
    .description =
        "Works out what would be freed if the program let go of all of these together, and what "
        "would still hold the rest. A field, variable, element or map's value is set to null. "
        "Class.field means that field of every instance, unless it is static. An id or a class "
        "loses every reference to it or its instances. [*] means all of a collection's entries, "
        "and ID->ID or root->ID one step of a path. A holder from leaks means its last reference.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    .default_limit = 10,
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .print = print,
    .table = &TABLE,
};

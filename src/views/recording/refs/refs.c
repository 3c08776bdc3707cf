#include "base/quantity.h"
#include "views/recording/refs/parts.h"
#include "views/stacks.h"

#include <string.h>

#define INDENT 3
#define FRAMES_IN_TEXT 8

static bool describe_misuse(struct answer *answer, struct opened_recording *opened, json_t *row,
                            const struct misuse *misuse)
{
    return row &&
           answer_merge(answer, row,
                        json_pack("{ss sI ss}", "kind", misuse_name(misuse), "count",
                                  (json_int_t)misuse->count, "reference",
                                  defined_name(&opened->recorded.definitions, misuse->kind))) &&
           describe_ledger_object(answer, opened, row, "object", misuse->object,
                                  misuse->class_name) &&
           set_stack(answer, opened, row, "stack", misuse->stack) &&
           describe_place(answer, row, json_array_get(json_object_get(row, "stack"), 0)) &&
           set_stack(answer, opened, row, misuse->what == UNREF_BELOW_ZERO ? "released" : "deleted",
                     misuse->earlier_release) &&
           set_stack(answer, opened, row, "created", misuse->taken_at) &&
           (!misuse->stale || set_stack(answer, opened, row, "next_owner", misuse->next_owner));
}

static bool add_balance(struct answer *answer, struct opened_recording *opened,
                        struct ledger *ledger)
{
    if (ledger->has_counts)
        return add_blame(answer, opened, ledger);
    if (!recorded_visit(&opened->recorded, ledger_take, ledger, answer->error) ||
        !add_reference_sites(answer, opened, ledger))
        return false;
    json_t *list = answer_new_list(answer, answer->result, "errors");
    for (size_t i = 0; list && i < ledger->misuses.count; i++)
        if (!describe_misuse(answer, opened, answer_new_row(answer, list), &ledger->misuses.at[i]))
            return false;
    return list;
}

static bool wants_history(const struct request *request)
{
    return refs_options(request)->all || refs_options(request)->object;
}

static bool build(struct answer *answer)
{
    SCOPED(close_recording)
    struct opened_recording opened = {.symbols = refs_options(answer->request)->symbols};
    SCOPED(ledger_free) struct ledger ledger = {0};
    if (!open_recording(answer, &opened))
        return false;
    opened.namer.expects_native = true;
    opened.namer.ledger = &ledger;
    ledger_use(&ledger, &opened.recorded);
    if (refs_options(answer->request)->counts ? !add_counts(answer, &opened, &ledger)
        : wants_history(answer->request)      ? !add_histories(answer, &opened, &ledger)
                                              : !add_balance(answer, &opened, &ledger))
        return false;
    if (!ledger.present)
        return fail(answer->error,
                    "%s: the recording has no ledger; make one with holdfast record --refs",
                    answer->file->source.name);
    return warn_of_missing_modules(answer, &opened) &&
           (!ledger.lost_sight_of ||
            answer_warn(answer,
                        "the ledger was off for a time, so %s references from before are left out",
                        readable_count(ledger.lost_sight_of).text));
}

static void print_place(struct page *page, enum style style, const json_t *frame)
{
    SCOPED_TEXT struct text text = {0};
    compose_place(frame, &text);
    page->failed |= text.failed;
    page_write(page, style, text_string(&text));
}

static void print_related(struct page *page, const char *lead, const json_t *stack)
{
    if (!json_array_size(stack))
        return;
    page_newline(page);
    page_indent(page, INDENT);
    page_write(page, STYLE_PLAIN, lead);
    print_place(page, STYLE_PLAIN, json_array_get(stack, first_telling_frame(stack)));
}

static void print_culprit(struct page *page, const json_t *row)
{
    print_place(page, STYLE_ACCENT, row);
    if (json_is_true(json_object_get(row, "uncertain")))
        page_write(page, STYLE_ALERT, "  (uncertain: other calls could account for these)");
}

static void print_error(struct page *page, const json_t *error)
{
    page_newline(page);
    page_write(page, STYLE_ALERT, "!");
    page_indent(page, INDENT);
    page_printf(page, STYLE_ALERT, "%s ", string_at(error, "kind"));
    if (number_at(error, "count") > 1)
        page_printf(page, STYLE_STRONG, "(%s times) ",
                    readable_count(number_at(error, "count")).text);
    page_printf(page, STYLE_PLAIN, "of a %s reference in ", string_at(error, "reference"));
    print_culprit(page, error);
    print_related(page, "the count reached zero while references remained, in ",
                  json_object_get(error, "freed"));
    print_related(page, "it was made in ", json_object_get(error, "created"));
    print_related(page, "its count had reached zero in ", json_object_get(error, "released"));
    print_related(page, "it was deleted already in ", json_object_get(error, "deleted"));
    print_related(page, "unrecorded, this can delete the one made since in ",
                  json_object_get(error, "next_owner"));
    print_stack(page, INDENT, json_object_get(error, "stack"), FRAMES_IN_TEXT);
    page_newline(page);
}

static void print_site(struct page *page, size_t rank, const json_t *site)
{
    size_t indent = print_rank(page, rank);
    page_printf(page, STYLE_STRONG, "%s outstanding  ",
                readable_count(number_at(site, "outstanding")).text);
    print_culprit(page, site);
    page_newline(page);
    page_indent(page, indent);
    page_printf(page, STYLE_PLAIN, "of %s %s reference%s taken here, such as to %s %s",
                readable_count(number_at(site, "taken")).text, string_at(site, "kind"),
                plural(number_at(site, "taken")),
                *string_at(site, "class") ? string_at(site, "class") : "object",
                string_at(site, "object"));
    print_stack(page, indent, json_object_get(site, "stack"), FRAMES_IN_TEXT);
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *sites = json_object_get(result, "sites");
    const json_t *errors = json_object_get(result, "errors");
    if (refs_options(answer->request)->counts || wants_history(answer->request)) {
        (refs_options(answer->request)->counts ? print_counts : print_histories)(page, answer);
        return;
    }
    uint64_t outstanding = number_at(result, "outstanding");
    page_printf(page, STYLE_STRONG, "%s outstanding reference%s and %s error%s",
                outstanding ? readable_count(outstanding).text : "No", plural(outstanding),
                json_array_size(errors) ? readable_count(json_array_size(errors)).text : "no",
                plural(json_array_size(errors)));
    page_printf(page, STYLE_PLAIN, " in %s event%s",
                readable_count(number_at(result, "events")).text,
                plural(number_at(result, "events")));
    page_newline(page);
    print_reconciliation(page, result);
    for (size_t i = 0; i < json_array_size(errors); i++)
        print_error(page, json_array_get(errors, i));
    for (size_t i = 0; i < json_array_size(sites); i++)
        print_site(page, i + 1, json_array_get(sites, i));
    print_omitted(page, result);
    if (number_at(result, "folded")) {
        page_newline(page);
        page_printf(page, STYLE_FAINT, "(%s that the runtime took for itself; --unfold shows them)",
                    readable_count(number_at(result, "folded")).text);
        page_newline(page);
    }
    char next[48];
    const json_t *first = json_array_get(json_array_size(sites) ? sites : errors, 0);
    snprintf(next, sizeof next, "--object=%s", string_at(first, "object"));
    if (*string_at(first, "object"))
        print_next(page, answer, "refs", next);
}

static const struct table_column COLUMNS[] = {
    {"outstanding", NULL, CELL_COUNT, NULL}, {"taken", NULL, CELL_COUNT, NULL},
    {"kind", NULL, CELL_TEXT, NULL},         {"function", NULL, CELL_TEXT, NULL},
    {"file", NULL, CELL_TEXT, NULL},         {"line", NULL, CELL_COUNT, NULL},
    {"class", NULL, CELL_TEXT, NULL},
};

static const struct table TABLE = {"sites", COLUMNS, COUNT_OF(COLUMNS)};

static const struct option_spec OPTIONS[] = {
    {"object", "ID", "give the history of the object with this id in the ledger",
     AS_PARSED(struct refs_options, object, parse_address), .without = "all|counts|csv"},
    {"all", NULL, "give the history of every object", AS_FLAG(struct refs_options, all),
     .without = "counts|csv"},
    {"counts", NULL, "list the objects by their last count; in JSON, with counts over time",
     AS_FLAG(struct refs_options, counts), .without = "csv"},
    {"unfold", NULL, "include the runtime's own references", AS_FLAG(struct refs_options, unfolded),
     .without = "object|all|counts"},
    SYMBOLS_OPTION(struct refs_options),
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hfr",
    "find the native code that keeps references",
    "app.hfr --object 0x2c1b6d3586",
    "everything that happened to one object, with stacks",
    NULL,
};

const struct view REFS_VIEW = {
    .name = "refs",
    .summary = "which native code took a reference and never gave it back",
    .description =
        "Balances the ledger that holdfast record --refs keeps. It lists references that were "
        "given back once too often, and then ranks the lines of native code by how many of their "
        "references and pinned buffers are outstanding. For files and lines, build your library "
        "with -g.",
    .examples = EXAMPLES,
    .needs = NEEDS_EVENTS,
    OWN_OPTIONS(OPTIONS, struct refs_options, 0),
    .default_limit = 10,
    .build = build,
    .print = print,
    .table = &TABLE,
};

/* A trace's watched fields, exceptions, callees, branches, lines and allocations. */
#include "base/quantity.h"
#include "views/recording/trace/parts.h"
#include "views/stacks.h"

#include <inttypes.h>
#include <string.h>

#define FRAMES_IN_TEXT 6

enum section { WATCHED, EXCEPTIONS, CALLEES, BRANCHES, FIELDS, LINES, ALLOCATIONS, SECTION_COUNT };

static void compose_thrower(const json_t *row, struct text *text)
{
    const json_t *catcher = json_object_get(row, "caught");
    text_printf(text, "%s from ", string_at(row, "class"));
    compose_place(json_object_get(row, "thrown"), text);
    text_add(text, json_is_object(catcher) ? " to " : ", out of the traced code");
    if (json_is_object(catcher))
        compose_place(catcher, text);
}

static void compose_callee(const json_t *row, struct text *text)
{
    compose_place(row, text);
    text_printf(text, " calls %s", string_at(row, "callee"));
}

static void compose_branch(const json_t *row, struct text *text)
{
    const json_t *targets = json_object_get(row, "targets");
    compose_place(row, text);
    text_printf(text, ", at %" PRIu64, number_at(row, "location"));
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        text_printf(text, "%s%s to %" PRId64, i ? ", " : ": ",
                    readable_count(number_at(target, "count")).text, change_at(target, "location"));
    }
}

static void compose_access(const json_t *row, struct text *text)
{
    compose_place(row, text);
    text_printf(text, " %ss %s", string_at(row, "access"), string_at(row, "field"));
}

static void compose_allocation(const json_t *row, struct text *text)
{
    text_printf(text, "%s in ", string_at(row, "class"));
    compose_place(row, text);
}

#define COUNTED(title)                   \
    {                                    \
        "count", title, CELL_COUNT, NULL \
    }

static const struct {
    const char *key;
    const char *heading;
    size_t column_count;
    struct table_column columns[3];
} SECTIONS[SECTION_COUNT] = {
    [WATCHED] = {.key = "watched"},
    [EXCEPTIONS] = {"exceptions",
                    "Exceptions, from throw to catch",
                    2,
                    {COUNTED("Count"), {"class", "Exception", CELL_TEXT, compose_thrower}}},
    [CALLEES] = {"callees",
                 "Virtual and interface calls",
                 2,
                 {COUNTED("Count"), {"callee", "Call", CELL_TEXT, compose_callee}}},
    [BRANCHES] = {"branches",
                  "Branches, at their bytecode locations",
                  3,
                  {{"taken", "Taken", CELL_COUNT, NULL},
                   {"not_taken", "Not taken", CELL_COUNT, NULL},
                   {"function", "Branch", CELL_TEXT, compose_branch}}},
    [FIELDS] = {"fields",
                "Fields",
                2,
                {COUNTED("Count"), {"field", "Access", CELL_TEXT, compose_access}}},
    [LINES] = {"lines",
               "Lines",
               2,
               {COUNTED("Count"), {"function", "Line", CELL_TEXT, compose_place}}},
    [ALLOCATIONS] = {"allocations",
                     "Allocations",
                     3,
                     {COUNTED("Count"),
                      {"bytes", "Size", CELL_SIZE, NULL},
                      {"class", "Class", CELL_TEXT, compose_allocation}}},
};

static enum section section_of(const struct tallied *tally)
{
    switch (tally->key.kind) {
    case HF_THROWN:
        return EXCEPTIONS;
    case HF_INVOKED:
        return CALLEES;
    case HF_BRANCHED:
        return BRANCHES;
    case HF_MOVED:
        return LINES;
    case HF_ALLOCATED:
        return ALLOCATIONS;
    default:
        return tally->key.stack ? WATCHED : FIELDS;
    }
}

/* One row of a section. Only a branch has several tallies: one for each place that it went. */
struct group {
    const struct tallied *first;
    size_t size;
    uint64_t count;
};

typedef ARRAY(struct group) groups;

static int compare_sites(const struct tallied *a, const struct tallied *b)
{
    return memcmp(&a->key, &b->key, offsetof(struct tally_key, catcher));
}

static int by_site(const void *left, const void *right)
{
    const struct tallied *a = left;
    const struct tallied *b = right;
    if (compare_sites(a, b))
        return compare_sites(a, b);
    return a->count != b->count ? COMPARE(b->count, a->count)
                                : memcmp(&a->key, &b->key, sizeof a->key);
}

static int commonest_first(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return a->first->last.time != b->first->last.time
               ? COMPARE(a->first->last.time, b->first->last.time)
               : COMPARE(a->first, b->first);
}

static bool gather(struct tallies *tallies, groups *all, struct error *error)
{
    array_sort(&tallies->rows, by_site);
    for (size_t i = 0; i < tallies->rows.count; i++) {
        const struct tallied *tally = &tallies->rows.at[i];
        bool continues = i && tally->key.kind == HF_BRANCHED && !compare_sites(tally - 1, tally);
        if (!continues && !array_push(all, error, (struct group){tally, 0, 0}))
            return false;
        all->at[all->count - 1].size++;
        all->at[all->count - 1].count += tally->count;
    }
    array_sort(all, commonest_first);
    return true;
}

static bool set_place(struct answer *answer, const struct trace *trace, json_t *row,
                      const char *key, struct code_place place)
{
    json_t *described = place.method ? json_object() : json_null();
    return answer_set(answer, row, key, described) &&
           (!place.method || describe_code_place(answer, trace, described, place));
}

static bool describe_branch(struct answer *answer, json_t *row, const struct group *group)
{
    json_t *targets = answer_new_list(answer, row, "targets");
    uint64_t taken = 0;
    for (const struct tallied *way = group->first; targets && way < group->first + group->size;
         way++) {
        uint64_t target =
            way->key.place.location_plus_one - 1 + (uint64_t)hfr_unzigzag(way->key.subject);
        taken += way->key.subject ? way->count : 0;
        if (way->key.subject && !answer_add_row(answer, targets,
                                                json_pack("{sI sI}", "location", (json_int_t)target,
                                                          "count", (json_int_t)way->count)))
            return false;
    }
    return targets && answer_merge(answer, row,
                                   json_pack("{sI sI}", "taken", (json_int_t)taken, "not_taken",
                                             (json_int_t)(group->count - taken)));
}

static bool describe_access(struct answer *answer, struct opened_recording *opened,
                            const struct trace *trace, json_t *row, const struct tallied *tally)
{
    const char *access = tally->key.kind == HF_FIELD_READ ? "read" : "write";
    if (!set_symbol(answer, trace, row, "field", tally->key.subject) ||
        !answer_set(answer, row, "access", json_string(access)))
        return false;
    if (!tally->key.stack)
        return true;
    json_t *last = json_pack("{sI}", "time_ns", (json_int_t)tally->last.time);
    uint64_t use = tally->key.kind == HF_FIELD_READ ? tally->last.columns[HFR_NOTICE_DETAIL] : 0;
    return answer_set(answer, row, "last", last) &&
           answer_merge(answer, row,
                        json_pack("{ss*}", "use",
                                  use == HF_READ_TO_ADD       ? "add"
                                  : use == HF_READ_TO_PASS_ON ? "possible add"
                                                              : NULL)) &&
           set_thread(answer, trace, last, tally->last.strand) &&
           describe_notice_values(answer, trace, last, &tally->last) &&
           answer_merge(answer, row,
                        json_pack("{sb sb}", "other_threads", tally->has_other_strands,
                                  "other_instances", tally->has_other_objects)) &&
           set_stack(answer, opened, row, "stack", (hf_stack)tally->key.stack);
}

static bool describe_group(struct answer *answer, struct opened_recording *opened,
                           const struct trace *trace, json_t *row, const struct group *group)
{
    const struct tallied *tally = group->first;
    const struct tally_key *key = &tally->key;
    enum section section = section_of(tally);
    if (!row || !answer_set(answer, row, "count", json_integer((json_int_t)group->count)))
        return false;
    if (section == EXCEPTIONS)
        return set_symbol(answer, trace, row, "class", key->subject) &&
               set_place(answer, trace, row, "thrown", key->place) &&
               set_place(answer, trace, row, "caught", key->catcher);
    if (!describe_code_place(answer, trace, row, key->place))
        return false;
    if (section == CALLEES)
        return set_symbol(answer, trace, row, "callee", key->subject);
    if (section == ALLOCATIONS)
        return set_symbol(answer, trace, row, "class", key->subject) &&
               answer_set(answer, row, "bytes", json_integer((json_int_t)tally->bytes));
    if (section == BRANCHES)
        return describe_branch(answer, row, group);
    return section == LINES || describe_access(answer, opened, trace, row, tally);
}

bool add_tallies(struct answer *answer, struct opened_recording *opened, const struct trace *trace,
                 struct tallies *tallies)
{
    SCOPED_ARRAY groups all = {0};
    SCOPED(symbol_filter_free)
    struct symbol_filter filter = {&opened->recorded.definitions,
                                   .pattern = trace_options(answer->request)->method_pattern};
    if (!tallies_finish(tallies, answer->error) || !gather(tallies, &all, answer->error))
        return false;
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        json_t *list = answer_new_list(answer, answer->result, SECTIONS[section].key);
        uint64_t matches = 0;
        for (size_t i = 0; list && i < all.count; i++) {
            const struct tallied *tally = all.at[i].first;
            if (section_of(tally) != section ||
                !(symbol_matches(&filter, tally->key.place.method) ||
                  symbol_matches(&filter, tally->key.catcher.method)))
                continue;
            if (matches++ < answer->request->limit &&
                !describe_group(answer, opened, trace, answer_new_row(answer, list), &all.at[i]))
                return false;
        }
        if (!list || !answer_omit(answer, answer->result, SECTIONS[section].key,
                                  matches - json_array_size(list)))
            return false;
    }
    return true;
}

static void print_access(struct page *page, const json_t *row)
{
    const json_t *last = json_object_get(row, "last");
    const char *instance = string_at(last, "instance");
    uint64_t count = number_at(row, "count");
    SCOPED_TEXT struct text text = {0};
    compose_place(row, &text);
    page_printf(page, STYLE_STRONG, "%s %s%s", readable_count(count).text,
                string_at(row, json_object_get(row, "use") ? "use" : "access"), plural(count));
    page_write(page, STYLE_PLAIN, " by ");
    page_write(page, STYLE_ACCENT, text_string(&text));
    page_newline(page);

    text_clear(&text);
    text_add(&text, count > 1 ? "the last: " : "");
    text_add(&text, json_object_get(row, "use") ? "to " : "");
    compose_notice_value(last, &text);
    if (*instance)
        text_printf(&text, ", in instance @%s%s", instance + strlen("0x"),
                    json_is_true(json_object_get(row, "other_instances")) ? " (of several)" : "");
    text_printf(&text, ", on thread \"%s\"%s", string_at(last, "thread"),
                json_is_true(json_object_get(row, "other_threads")) ? " (of several)" : "");
    page_indent(page, 3);
    page_write(page, STYLE_PLAIN, text_string(&text));
    print_stack(page, 3, json_object_get(row, "stack"), FRAMES_IN_TEXT);
    page_newline(page);
    page->failed |= text.failed;
}

void print_watched(struct page *page, const json_t *result)
{
    const json_t *rows = json_object_get(result, SECTIONS[WATCHED].key);
    json_auto_t *done = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *field = string_at(json_array_get(rows, i), "field");
        if (json_object_get(done, field))
            continue;
        page->failed |= json_object_set_new(done, field, json_true()) != 0;
        page_heading(page, field);
        for (size_t j = i; j < json_array_size(rows); j++)
            if (strcmp(string_at(json_array_get(rows, j), "field"), field) == 0)
                print_access(page, json_array_get(rows, j));
    }
    print_more(page, result, SECTIONS[WATCHED].key);
}

void print_tallies(struct page *page, const json_t *result)
{
    for (enum section section = WATCHED + 1; section < SECTION_COUNT; section++)
        print_section(page, SECTIONS[section].heading,
                      &(struct table){SECTIONS[section].key, SECTIONS[section].columns,
                                      SECTIONS[section].column_count},
                      result);
}

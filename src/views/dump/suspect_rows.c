#include "views/dump/suspect_rows.h"

#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/off_heap_rows.h"
#include "views/dump/origins.h"
#include "views/dump/suspect_contents.h"
#include "views/dump/watching.h"

#include <stdlib.h>
#include <string.h>

bool parse_threshold(const char *text, void *threshold)
{
    struct threshold *chosen = threshold;
    char *rest = NULL;
    double share = strtod(text, &rest) / 100;
    bool is_share = strcmp(rest, "%") == 0;
    *chosen = (struct threshold){.share = is_share ? share : 0};
    return is_share ? share > 0 && share <= 1 : parse_size(text, &chosen->bytes) && chosen->bytes;
}

uint64_t chosen_threshold(const struct request *request, uint64_t heap_bytes)
{
    struct threshold chosen = suspect_options(request)->threshold;
    return chosen.share > 0 ? MAX(1, (uint64_t)(chosen.share * (double)heap_bytes)) : chosen.bytes;
}

#define LARGEST_CLASSES 5
#define CLASSES_IN_TEXT 3
#define MOST_PARTS 20
#define PARTS_IN_TEXT 4

static bool describe_cause(struct answer *answer, json_t *row, const struct suspect *suspect)
{
    const struct cause *cause = suspect->cause;
    return !cause ||
           (answer_set(answer, row, "cause",
                       json_pack("{ss ss ss}", "name", cause->name, "why", cause->why, "fix",
                                 cause->fix)) &&
            answer_set_text(answer, json_object_get(row, "cause"), "evidence", &suspect->evidence));
}

static bool set_holder(struct answer *answer, json_t *row, const struct holder *holder)
{
    SCOPED_TEXT struct text text = {0};
    add_holder(&answer->snapshot->interpreter, holder, HOLDER_EXACT, &text);
    return answer_set_text(answer, row, "holder", &text);
}

static bool describe_others(struct answer *answer, json_t *row, const struct suspect *suspect)
{
    json_t *list = answer_new_list(answer, row, "other_holders");
    for (size_t i = 0; list && i < suspect->others.count; i++) {
        json_t *other = answer_new_row(answer, list);
        if (!other || !set_holder(answer, other, &suspect->others.at[i].holder) ||
            !describe_path(answer, other, &suspect->others.at[i].path) ||
            (suspect->others.at[i].joint && !answer_set(answer, other, "joint", json_true())))
            return false;
    }
    return list && (!suspect->more_holders || answer_set(answer, row, "more_holders", json_true()));
}

static bool set_unless_zero(struct answer *answer, json_t *row, const char *key, uint64_t number)
{
    return !number || answer_set(answer, row, key, json_integer((json_int_t)number));
}

static json_t *reference_row(const struct snapshot *snapshot, const struct term *term)
{
    if (term->link == LINK_VARIABLE)
        return json_pack("{ss}", "variable", term->name);
    if (term->scope && snapshot->interpreter.globals.count)
        return json_pack("{ss ss sb}", "class", term->scope, "field", term->name, "static", true);
    return json_pack("{ss ss sb}", "class", heap_type_name(&snapshot->heap, term->type), "field",
                     term->name, "static", term->link == LINK_STATIC);
}

/* Only fields and variables can be named so that a program could find them. */
static bool describe_references(struct answer *answer, json_t *row, const struct suspect *suspect)
{
    const struct term *terms = suspect->references.at;
    bool has_scopes = answer->snapshot->interpreter.language->has_module_scopes;
    bool are_fields = suspect->references.count > 0;
    for (size_t i = 0; i < suspect->references.count; i++)
        are_fields &= !terms[i].is_data && terms[i].name &&
                      (terms[i].link == LINK_VARIABLE
                           ? has_scopes
                           : terms[i].type != NONE &&
                                 (terms[i].link == LINK_FIELD || terms[i].link == LINK_STATIC));
    json_t *list = are_fields ? answer_new_list(answer, row, "references") : NULL;
    for (size_t i = 0; list && i < suspect->references.count; i++)
        if (!answer_add_row(answer, list, reference_row(answer->snapshot, &terms[i])))
            return false;
    return list || !are_fields;
}

bool describe_holders(struct answer *answer, json_t *row, const struct suspect *suspect)
{
    SCOPED_TEXT struct text holder = {0};
    add_suspect_holder(&answer->snapshot->interpreter, suspect, &holder);
    return answer_set_text(answer, row, "holder", &holder) &&
           describe_others(answer, row, suspect) && describe_references(answer, row, suspect) &&
           (!joint_owners(suspect) || !suspect->references.count ||
            answer_set(answer, row, "freed_by_one",
                       json_integer((json_int_t)suspect->freed_by_one)));
}

/* The object, how many there are like it, and what is in it. */
static bool describe_accumulation(struct answer *answer, json_t *row, const struct suspect *suspect,
                                  const struct contents *contents)
{
    uint32_t node = suspect_step(suspect)->node;
    return row && describe_object(answer, row, node, heap_type_of(&answer->snapshot->heap, node)) &&
           answer_set(answer, row, "count",
                      suspect->count ? json_integer((json_int_t)suspect->count) : json_null()) &&
           describe_contents_of(answer, row, suspect, contents);
}

static bool describe_part(struct answer *answer, json_t *row, const struct suspect *suspect,
                          const struct suspect *part)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(contents_free) struct contents contents = {0};
    SCOPED_TEXT struct text holder = {0};
    SCOPED_TEXT struct text rest = {0};
    add_suspect_holder(&snapshot->interpreter, part, &holder);
    if (count_common_steps(&part->path, &suspect->path) > suspect->anchor_step)
        add_links_past(&snapshot->interpreter, &part->holder, suspect->anchor_step, &rest);
    return find_contents(&snapshot->heap, &snapshot->tree, &part->accumulation.members, NULL,
                         &contents, answer->error) &&
           describe_accumulation(answer, row, part, &contents) &&
           answer_set(answer, row, "bytes", json_integer((json_int_t)part->accumulation.bytes)) &&
           answer_set_text(answer, row, "holder", &holder) &&
           answer_set_text(answer, row, "via", &rest);
}

static bool describe_parts(struct answer *answer, json_t *row, const struct suspect *suspect)
{
    size_t shown = MIN(suspect->parts.count, MOST_PARTS);
    json_t *list = shown ? answer_new_list(answer, row, "parts") : NULL;
    for (size_t i = 0; list && i < shown; i++)
        if (!describe_part(answer, answer_new_row(answer, list), suspect, &suspect->parts.at[i]))
            return false;
    return (list || !shown) && answer_omit(answer, row, "parts", suspect->parts.count - shown);
}

bool describe_suspect(struct answer *answer, json_t *row, const struct suspect *suspect,
                      const struct suspects *suspects)
{
    const struct heap *heap = &answer->snapshot->heap;
    const struct tree *tree = &answer->snapshot->tree;
    const bitset *excluded = &suspects->is_charged;
    uint64_t bytes = suspect->weight.strong;
    SCOPED(contents_free) struct contents contents = {0};
    return row &&
           find_contents(heap, tree, &suspect->charged, excluded, &contents, answer->error) &&
           describe_accumulation(answer, row, suspect, &contents) &&
           answer_merge(answer, row,
                        json_pack("{sI sf}", "retained", (json_int_t)bytes, "share",
                                  tree_share(tree, bytes))) &&
           describe_holders(answer, row, suspect) && describe_watch(answer, row, suspect) &&
           describe_off_heap(answer, row, &suspect->off_heap) &&
           describe_parts(answer, row, suspect) && describe_cause(answer, row, suspect) &&
           answer_set_text(answer, row, "each", &suspect->each) &&
           describe_classes(answer, row, "contents", &contents, LARGEST_CLASSES) &&
           set_unless_zero(answer, row, "weakly_held", suspect->weight.weak) &&
           describe_allocations(answer, row, suspect, excluded) &&
           describe_path(answer, row, &suspect->path);
}

bool check_gate_can_tell(struct answer *answer, const char *file, bool truncated)
{
    return !truncated || answer->verdict.message[0] ||
           suspect_options(answer->request)->fail_over == UINT64_MAX ||
           fail(answer->error,
                "%s was cut short or is partial, so --fail-over cannot tell that nothing is over "
                "the limit",
                file);
}

void check_fail_over(struct answer *answer, const struct suspect *suspect, const char *verb,
                     uint64_t bytes)
{
    SCOPED_TEXT struct text holder = {0};
    add_suspect_holder(&answer->snapshot->interpreter, suspect, &holder);
    if (bytes > suspect_options(answer->request)->fail_over)
        error_set(&answer->verdict, ERROR_FAILED, "%.800s %s %s, which is over the limit of %s",
                  text_string(&holder), verb, readable_size(bytes).text,
                  readable_size(suspect_options(answer->request)->fail_over).text);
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

static void print_detail(struct page *page, size_t indent, const char *title, const char *text)
{
    if (!text || !*text)
        return;
    begin_detail(page, indent, title);
    page_write(page, STYLE_PLAIN, text);
}

static bool is_joint(const json_t *other)
{
    return json_is_true(json_object_get(other, "joint"));
}

void print_holders(struct page *page, const char *lead, const json_t *suspect)
{
    const json_t *others = json_object_get(suspect, "other_holders");
    size_t joint = 0;
    while (is_joint(json_array_get(others, joint)))
        joint++;
    page_write(page, STYLE_PLAIN, joint > 1 ? "held by all of " : joint ? "held by both " : lead);
    page_write(page, STYLE_ACCENT, string_at(suspect, "holder"));
    for (size_t i = 0; i < joint; i++) {
        page_write(page, STYLE_PLAIN, i + 1 < joint ? ", " : " and ");
        page_write(page, STYLE_ACCENT, string_at(json_array_get(others, i), "holder"));
    }
}

static void print_others(struct page *page, size_t indent, const json_t *suspect)
{
    const json_t *others = json_object_get(suspect, "other_holders");
    for (size_t i = 0, shown = 0; i < json_array_size(others); i++) {
        if (is_joint(json_array_get(others, i)))
            continue;
        if (!shown++)
            print_detail(
                page, indent, "",
                "It has other holders, so letting go of it is not enough; empty or close it.");
        begin_detail(page, indent, "also: ");
        page_write(page, STYLE_ACCENT, string_at(json_array_get(others, i), "holder"));
    }
    if (json_object_get(suspect, "more_holders"))
        print_detail(page, indent, "also: ", "other holders; see holdfast why");
}

static void print_off_heap(struct page *page, size_t indent, const json_t *suspect)
{
    if (off_heap_at(suspect) <= number_at(suspect, "retained") / 100)
        return;
    begin_detail(page, indent, "");
    page_write(page, STYLE_PLAIN, "Off the heap: ");
    print_off_heap_kinds(page, suspect);
}

/* As when a map's values are sets, and the part says what is in those. */
static bool has_other_class(const json_t *suspect, const json_t *part)
{
    const json_t *own = json_object_get(json_object_get(part, "accumulates"), "class");
    const json_t *outer = json_object_get(json_object_get(suspect, "accumulates"), "class");
    return json_is_string(own) && !json_equal(own, outer) &&
           json_equal(outer, json_object_get(part, "class"));
}

/* A container's own keys and elements are what its description has counted. */
static bool is_told_already(const json_t *suspect, const json_t *part)
{
    uint64_t count = number_at(json_object_get(suspect, "accumulates"), "count");
    return count > 1 && count == number_at(part, "count") && !has_other_class(suspect, part) &&
           (!json_object_get(part, "via") || ends_with(string_at(part, "via"), "[*]"));
}

/* Joint owners' parts are their containers, and a sole part says nothing new of what piles up. */
static void print_parts(struct page *page, size_t indent, const json_t *suspect)
{
    const json_t *parts = json_object_get(suspect, "parts");
    size_t count = json_object_get(suspect, "freed_by_one") ? 0 : json_array_size(parts);
    size_t told = 0;
    while (told < count && is_told_already(suspect, json_array_get(parts, told)))
        told++;
    if (told == count)
        return;
    for (size_t i = 0; i < MIN(count, PARTS_IN_TEXT); i++) {
        const json_t *part = json_array_get(parts, i);
        const json_t *via = json_object_get(part, "via");
        if (strcmp(string_at(part, "id"), string_at(suspect, "id")) == 0 ||
            (count == 1 &&
             (!via ||
              (strcmp(json_string_value(via), "[*]") == 0 && !has_other_class(suspect, part) &&
               number_at(json_object_get(suspect, "accumulates"), "count") > 1))))
            continue;
        begin_detail(page, indent, "part: ");
        page_printf(page, STYLE_PLAIN, "%s  %s, at ", readable_size(number_at(part, "bytes")).text,
                    string_at(part, "description"));
        page_write(page, STYLE_PLAIN,
                   via ? json_string_value(via) + strspn(json_string_value(via), " ->")
                       : string_at(part, "holder"));
    }
    if (count > PARTS_IN_TEXT) {
        begin_detail(page, indent, "part: ");
        page_printf(page, STYLE_FAINT, "(%s more)",
                    readable_count(count - PARTS_IN_TEXT + omitted_from(suspect, "parts")).text);
    }
}

void print_suspect(struct page *page, const struct snapshot *snapshot, size_t rank,
                   const char *size, const char *note, const json_t *suspect)
{
    const json_t *cause = json_object_get(suspect, "cause");
    size_t indent = print_rank(page, rank);
    page_printf(page, STYLE_STRONG, "%s  ", size);
    print_holders(page, "", suspect);
    /* A thread or a class is its own holder. */
    if (strcmp(string_at(suspect, "description"), string_at(suspect, "holder")) != 0)
        print_detail(page, indent, "", string_at(suspect, "description"));
    print_detail(page, indent, "", note);
    print_off_heap(page, indent, suspect);
    if (json_object_get(suspect, "weakly_held") &&
        number_at(suspect, "weakly_held") > number_at(suspect, "retained") / 10) {
        begin_detail(page, indent, "");
        page_printf(page, STYLE_PLAIN,
                    "It holds another %s softly or weakly, which the collector can free.",
                    readable_size(number_at(suspect, "weakly_held")).text);
    }
    if (json_object_get(suspect, "freed_by_one")) {
        uint64_t alone = number_at(suspect, "freed_by_one");
        begin_detail(page, indent, "");
        page_printf(page, STYLE_PLAIN, "Letting go of one alone frees %s%s of this.",
                    alone ? "at most " : "none", alone ? readable_size(alone).text : "");
    }
    print_parts(page, indent, suspect);
    print_detail(page, indent, "each: ", string_at(suspect, "each"));
    print_detail(page, indent, "why:  ", string_at(cause, "why"));
    if (json_object_get(cause, "evidence"))
        page_printf(page, STYLE_PLAIN, " %s", string_at(cause, "evidence"));
    print_detail(page, indent, "fix:  ", string_at(cause, "fix"));
    /* A holder may have grown by what it shares, which is not among the contents. */
    if (number_at(suspect, "retained") >= number_at(suspect, "growth") / 2) {
        begin_detail(page, indent, "most: ");
        print_contents(page, snapshot, json_object_get(suspect, "contents"));
    }
    print_allocations(page, indent, suspect);
    if (json_array_size(json_object_get(suspect, "path"))) {
        begin_detail(page, indent, "path: ");
        print_path(page, snapshot, json_object_get(suspect, "path"));
    }
    print_others(page, indent, suspect);
    print_root(page, indent, json_object_get(suspect, "path"));
    page_newline(page);
}

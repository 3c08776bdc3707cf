#include "views/dump/suspect_rows.h"

#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/origins.h"
#include "views/dump/suspect_contents.h"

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
            !describe_path(answer, other, &suspect->others.at[i].path))
            return false;
    }
    return list && (!suspect->more_holders || answer_set(answer, row, "more_holders", json_true()));
}

static bool set_unless_zero(struct answer *answer, json_t *row, const char *key, uint64_t number)
{
    return !number || answer_set(answer, row, key, json_integer((json_int_t)number));
}

bool describe_suspect(struct answer *answer, json_t *row, const struct suspect *suspect,
                      const bitset *excluded)
{
    const struct heap *heap = &answer->snapshot->heap;
    const struct tree *tree = &answer->snapshot->tree;
    uint32_t node = suspect_step(suspect)->node;
    uint64_t bytes = suspect->accumulation.bytes;
    SCOPED(contents_free) struct contents contents = {0};
    SCOPED_TEXT struct text holder = {0};
    add_suspect_holder(&answer->snapshot->interpreter, suspect, &holder);
    return row && text_check(&holder, answer->error) &&
           describe_object(answer, row, node, heap_type_of(heap, node)) &&
           answer_merge(answer, row,
                        json_pack("{sI sf ss}", "retained", (json_int_t)bytes, "share",
                                  tree_share(tree, bytes), "holder", text_string(&holder))) &&
           set_unless_zero(answer, row, "off_heap", suspect->off_heap) &&
           answer_set(answer, row, "count",
                      suspect->count ? json_integer((json_int_t)suspect->count) : json_null()) &&
           find_contents(heap, tree, &suspect->accumulation.members, bytes, excluded, &contents,
                         answer->error) &&
           describe_pile(answer, row, suspect, &contents) && describe_cause(answer, row, suspect) &&
           describe_classes(answer, row, &contents, LARGEST_CLASSES) &&
           set_unless_zero(answer, row, "weakly_held", contents.weakly_held) &&
           describe_allocations(answer, row, suspect, excluded) &&
           describe_path(answer, row, &suspect->path) && describe_others(answer, row, suspect);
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

static void print_others(struct page *page, size_t indent, const json_t *suspect)
{
    const json_t *others = json_object_get(suspect, "other_holders");
    if (json_array_size(others))
        print_detail(page, indent, "", "It has other holders too, so cutting one frees nothing:");
    for (size_t i = 0; i < json_array_size(others); i++) {
        begin_detail(page, indent, "also: ");
        page_write(page, STYLE_ACCENT, string_at(json_array_get(others, i), "holder"));
    }
    if (json_object_get(suspect, "more_holders"))
        print_detail(page, indent, "also: ", "more; see holdfast why");
}

void print_suspect(struct page *page, const struct snapshot *snapshot, size_t rank,
                   const char *size, const char *note, const json_t *suspect)
{
    const json_t *cause = json_object_get(suspect, "cause");
    size_t indent = print_rank(page, rank);
    page_printf(page, STYLE_STRONG, "%s  ", size);
    page_write(page, STYLE_ACCENT, string_at(suspect, "holder"));
    print_detail(page, indent, "", string_at(suspect, "description"));
    print_detail(page, indent, "", note);
    if (!cause && number_at(suspect, "weakly_held") >= number_at(suspect, "retained") / 10 + 1) {
        begin_detail(page, indent, "");
        page_printf(page, STYLE_PLAIN,
                    "%s of this is not strongly held, so the collector can free it",
                    readable_size(number_at(suspect, "weakly_held")).text);
    }
    print_others(page, indent, suspect);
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
    begin_detail(page, indent, "path: ");
    print_path(page, snapshot, json_object_get(suspect, "path"));
    print_root(page, indent, json_object_get(suspect, "path"));
    page_newline(page);
}

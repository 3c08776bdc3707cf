#include "base/quantity.h"
#include "views/recording/roots/parts.h"
#include "views/stacks.h"

#include <inttypes.h>
#include <string.h>

#define INDENT 3
#define MOST_FAULTS 5

static void print_storage(struct page *page, enum style style, const json_t *root)
{
    if (json_object_get(root, "register"))
        page_printf(page, style, "register %s", string_at(root, "register"));
    else if (json_object_get(root, "offset"))
        page_printf(page, style, "slot sp%+" PRId64, change_at(root, "offset"));
    else
        page_printf(page, style, "slot %" PRId64, change_at(root, "slot"));
    if (*string_at(root, "variable"))
        page_printf(page, style, " `%s`", string_at(root, "variable"));
}

static void print_function(struct page *page, enum style style, const json_t *frame)
{
    SCOPED_TEXT struct text text = {0};
    compose_place(frame, &text);
    page->failed |= text.failed;
    page_write(page, style,
               strcmp(text_string(&text), "?") ? text_string(&text)
                                               : "C code that was not unwound");
}

static void print_values(struct page *page, const json_t *root)
{
    page_printf(page, STYLE_PLAIN, "%s%s%s", string_at(root, "class"),
                *string_at(root, "class") ? " " : "", string_at(root, "value"));
    if (*string_at(root, "new_value"))
        page_printf(page, STYLE_PLAIN, " -> %s", string_at(root, "new_value"));
    if (*string_at(root, "base"))
        page_printf(page, STYLE_FAINT, ", derived from %s", string_at(root, "base"));
    if (*string_at(root, "object_moved_to"))
        page_printf(page, STYLE_ALERT, "  never fixed, though its object moved to %s",
                    string_at(root, "object_moved_to"));
}

static void print_whereabouts(struct page *page, const json_t *root)
{
    print_storage(page, STYLE_PLAIN, root);
    page_write(page, STYLE_PLAIN, " of ");
    print_function(page, STYLE_ACCENT, root);
    if (*string_at(root, "thread"))
        page_printf(page, STYLE_PLAIN, ", thread \"%s\"", string_at(root, "thread"));
}

/* A check is no collection, but a look at the roots on the way to one. */
static const char *preposition(const json_t *row)
{
    return strcmp(string_at(row, "kind"), "check") == 0 ? "before" : "in";
}

static void print_fault(struct page *page, const json_t *root)
{
    const json_t *suspects = json_object_get(root, "suspects");
    page_newline(page);
    page_write(page, STYLE_ALERT, "!");
    page_indent(page, INDENT);
    page_printf(page, STYLE_ALERT, "%s %s collection %" PRIu64 ": ",
                *string_at(root, "reason") ? "invalid root" : "marked but never fixed",
                preposition(root), number_at(root, "collection"));
    print_whereabouts(page, root);
    page_newline(page);
    page_indent(page, INDENT);
    print_values(page, root);
    page_printf(page, STYLE_PLAIN, "%s%s", *string_at(root, "reason") ? ": " : "",
                string_at(root, "reason"));
    page_newline(page);
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        page_indent(page, INDENT);
        page_write(page, STYLE_PLAIN, "suspect: ");
        print_function(page, STYLE_ACCENT, json_array_get(suspects, i));
        page_printf(page, STYLE_PLAIN, ", which was running in collection %" PRIu64,
                    number_at(json_array_get(suspects, i), "collection"));
        page_newline(page);
    }
}

static void print_faults(struct page *page, const json_t *list)
{
    for (size_t i = 0; i < MIN(json_array_size(list), MOST_FAULTS); i++)
        print_fault(page, json_array_get(list, i));
    if (json_array_size(list) <= MOST_FAULTS)
        return;
    page_printf(page, STYLE_FAINT, "(%s more; --json has them all)",
                readable_count(json_array_size(list) - MOST_FAULTS).text);
    page_newline(page);
}

static void print_frame(struct page *page, const json_t *frame)
{
    static const char *const LISTS[] = {"invalid_registers", "invalid_slots", "registers", "slots"};
    page_indent(page, 4);
    page_printf(page, STYLE_FAINT, "#%-3" PRIu64 " ", number_at(frame, "depth"));
    print_function(page, STYLE_ACCENT, frame);
    if (*string_at(frame, "pc"))
        page_printf(page, STYLE_FAINT, "  pc %s", string_at(frame, "pc"));
    page_newline(page);
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        const json_t *list = json_object_get(frame, LISTS[i]);
        for (size_t j = 0; j < json_array_size(list); j++) {
            const json_t *root = json_array_get(list, j);
            page_indent(page, 11);
            print_storage(page, STYLE_PLAIN, root);
            page_write(page, STYLE_PLAIN, " ");
            page_indent(page, *string_at(root, "class") ? 34 : 26);
            print_values(page, root);
            page_write(page, STYLE_ALERT, *string_at(root, "reason") ? "  invalid" : "");
            page_newline(page);
        }
    }
}

static void print_collection(struct page *page, const json_t *collection)
{
    const json_t *threads = json_object_get(collection, "threads");
    bool is_afterwards = json_is_true(json_object_get(collection, "afterwards"));
    page_newline(page);
    page_printf(page, STYLE_STRONG, "%s %" PRIu64,
                is_afterwards                     ? "Just after collection"
                : *preposition(collection) == 'b' ? "Before collection"
                                                  : "Collection",
                number_at(collection, "number"));
    if (!is_afterwards)
        page_printf(page, STYLE_PLAIN, " (%s)", string_at(collection, "kind"));
    page_printf(page, STYLE_PLAIN, " at %.6f s", (double)number_at(collection, "time_ns") / 1e9);
    if (!json_is_true(json_object_get(collection, "finished")))
        page_write(page, STYLE_ALERT, ", which did not finish");
    if (number_at(collection, "dropped"))
        page_printf(page, STYLE_FAINT, "; %s frames and roots had no room",
                    readable_count(number_at(collection, "dropped")).text);
    page_newline(page);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        const json_t *frames = json_object_get(thread, "frames");
        page_printf(page, STYLE_PLAIN, "  thread \"%s\" (%" PRId64 ")", string_at(thread, "name"),
                    change_at(thread, "thread_id"));
        page_newline(page);
        for (size_t j = 0; j < json_array_size(frames); j++)
            print_frame(page, json_array_get(frames, j));
        if (omitted_from(thread, "frames")) {
            page_printf(page, STYLE_FAINT, "    (%s more frame%s)",
                        readable_count(omitted_from(thread, "frames")).text,
                        plural(omitted_from(thread, "frames")));
            page_newline(page);
        }
    }
}

static void print_story(struct page *page, const json_t *result)
{
    const json_t *story = json_object_get(result, "story");
    page_printf(page, STYLE_STRONG, "The object at %s, from the oldest collection",
                string_at(result, "address"));
    page_newline(page);
    for (size_t i = 0; i < json_array_size(story); i++) {
        const json_t *root = json_array_get(story, i);
        const char *event = string_at(root, "event");
        bool is_fault = strcmp(event, "stale") == 0 || strcmp(event, "unfixed") == 0;
        page_printf(page, STYLE_FAINT, "%8" PRIu64 "  ", number_at(root, "collection"));
        page_printf(page, is_fault ? STYLE_ALERT : STYLE_STRONG, "%-9s", event);
        page_indent(page, page->column);
        print_whereabouts(page, root);
        page_write(page, STYLE_PLAIN, ": ");
        print_values(page, root);
        page_newline(page);
    }
}

void print_roots(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    const json_t *invalid = json_object_get(result, "invalid");
    const json_t *unfixed = json_object_get(result, "unfixed");
    const json_t *collections = json_object_get(result, "collections");
    if (!collections) {
        print_story(page, result);
        return;
    }
    size_t count = json_array_size(collections);
    page_printf(page, STYLE_STRONG, "%s invalid root%s",
                json_array_size(invalid) ? readable_count(json_array_size(invalid)).text : "No",
                plural(json_array_size(invalid)));
    uint64_t hidden = omitted_from(result, "invalid");
    if (hidden)
        page_printf(page, STYLE_ALERT, " in these frames, but %s in others",
                    readable_count(hidden).text);
    if (count)
        page_printf(page, STYLE_PLAIN, "; the recorder has %s collection%s",
                    readable_count(count).text, plural(count));
    else
        page_write(page, STYLE_PLAIN, ": no collection ran");
    page_newline(page);
    print_faults(page, invalid);
    print_faults(page, unfixed);
    for (size_t i = 0; i < count; i++)
        print_collection(page, json_array_get(collections, i));
    const json_t *first = json_array_get(json_array_size(invalid) ? invalid : unfixed, 0);
    char next[48];
    snprintf(next, sizeof next, "--follow=%s", string_at(first, "value"));
    if (first)
        print_next(page, answer, "roots", next);
}

/* The one renderer of holders. It fills in each term's phrase, shortens long chains of links, and
 * leaves out the program's data where that is to be hidden. */
#include "languages/holder.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#define LONGEST_QUOTE 60

struct wording {
    struct interpreter *interpreter;
    const struct holder *holder;
    enum holder_style style;
    struct text *text;
};

void add_thread_name(struct interpreter *interpreter, uint32_t index, enum holder_style style,
                     struct text *text)
{
    const struct heap *heap = interpreter->inspector.heap;
    const struct thread *thread = &heap->threads.at[index];
    SCOPED_TEXT struct text name = {0};
    struct thread_status status =
        interpreter->language->read_thread(&interpreter->inspector, index, &name);
    text->failed |= name.failed;
    bool named = name.chars.count;
    /* A suspended stack is called what its class is: a coroutine, a generator, a fiber. */
    const char *noun =
        thread->suspended && thread->node != NONE ? heap_class_name(heap, thread->node) : "thread";
    if (thread->suspended && (!named || style == HOLDER_PATTERN)) {
        text_printf(text, "in a %s", noun);
        return;
    }
    text_printf(text, "%s%s", noun, style == HOLDER_EXACT || style == HOLDER_ELEMENTS ? "" : "s");
    if (style == HOLDER_PATTERN)
        return;
    text_add(text, style == HOLDER_EXAMPLE ? " such as " : " ");
    if (named)
        text_printf(text, "\"%s\"", text_string(&name));
    else if (status.has_id)
        text_printf(text, "#%" PRId64, status.id);
    else
        text_printf(text, "with serial %" PRIu32, thread->serial);
}

void add_quoted_text(struct interpreter *interpreter, uint32_t string, struct text *text)
{
    text_add(text, "\"");
    enum text_extent extent =
        interpreter->language->add_text(&interpreter->inspector, string, LONGEST_QUOTE, text);
    text_add(text, extent == PARTIAL_TEXT ? "...\"" : "\"");
}

void add_term_subject(struct interpreter *interpreter, const struct term *term, struct text *text)
{
    size_t before = text->chars.count;
    if (term->phrase->add_subject) {
        term->phrase->add_subject(interpreter, term->node, text);
        return;
    }
    interpreter->language->add_label(interpreter, term->node, text);
    if (text->chars.count == before)
        text_add(text, heap_class_name(interpreter->inspector.heap, term->node));
}

static void add_links(const struct wording *wording, const struct term *first);

static bool take_word(const char **at, const char *word)
{
    bool found = starts_with(*at, word);
    *at += found ? strlen(word) : 0;
    return found;
}

/* Appends the part that `*at` begins with, and steps over its name. */
/* NOLINTNEXTLINE(misc-no-recursion): a link has no $links */
static void add_part(const struct wording *wording, const struct term *term, const char **at)
{
    struct interpreter *interpreter = wording->interpreter;
    const struct heap *heap = interpreter->inspector.heap;
    struct text *text = wording->text;
    if (take_word(at, "$name"))
        text_add(text, term->name ? term->name : "");
    else if (take_word(at, "$bracketed"))
        add_reference(text,
                      &(struct field){term->name ? FIELD_RUNTIME : FIELD_ELEMENT, term->name,
                                      .strength = STRONG},
                      false);
    else if (take_word(at, "$scope"))
        text_add(text, term->scope ? term->scope : "");
    else if (take_word(at, "$index"))
        term->index == NONE ? text_add(text, "*") : text_printf(text, "%" PRIu32, term->index);
    else if (take_word(at, "$class"))
        text_add(text, heap_type_name(heap, term->type));
    else if (take_word(at, "$type"))
        text_add(text, interpreter->language->short_name(heap_type_name(heap, term->type)));
    else if (take_word(at, "$subject"))
        add_term_subject(interpreter, term, text);
    else if (take_word(at, "$thread"))
        add_thread_name(interpreter, thread_of_term(heap, term), wording->style, text);
    else if (take_word(at, "$links"))
        add_links(wording, term + 1);
    else
        assert(false && "a phrase has an unknown part"), ++*at;
}

/* NOLINTNEXTLINE(misc-no-recursion): a link has no $links */
static void add_phrase(const struct wording *wording, const struct term *term)
{
    struct text *text = wording->text;
    size_t group = 0;
    bool is_empty = false;
    for (const char *at = term->phrase->words; *at;) {
        size_t before = text->chars.count;
        size_t plain = strcspn(at, "${}");
        if (plain) {
            text_add_bytes(text, at, plain);
            at += plain;
        } else if (*at == '$') {
            add_part(wording, term, &at);
            is_empty = text->chars.count == before;
        } else if (*at++ == '{') {
            group = before;
        } else if (is_empty && before > group) {
            text->chars.at[text->chars.count = group] = '\0';
        }
    }
}

static bool is_withheld(const struct wording *wording, const struct term *term)
{
    return term->is_data && (wording->style != HOLDER_EXACT || !shows_text(wording->interpreter));
}

/* A long chain keeps its first link, the application's last, and its last few. */
/* NOLINTNEXTLINE(misc-no-recursion): a link has no $links */
static void add_links(const struct wording *wording, const struct term *first)
{
    const struct link_phrases *phrases = wording->interpreter->language->links;
    const struct term *own = holder_last_own(wording->holder);
    const struct term *end = first;
    size_t named = 0;
    for (; end < wording->holder->terms + wording->holder->count && end->phrase->kind == TERM_LINK;
         end++)
        named += !is_element_link(end->link);

    size_t seen = 0;
    bool shown = true;
    bool in_gap = false;
    for (const struct term *link = first; link < end; link++) {
        if (!is_element_link(link->link))
            shown = ++seen == 1 || link == own || named <= phrases->longest_chain ||
                    named - seen < phrases->longest_chain - 2;
        in_gap |= !shown || link->after_gap;
        if (!shown)
            continue;
        text_add(wording->text, in_gap ? phrases->gap : "");
        in_gap = false;
        if (is_withheld(wording, link) ||
            (is_element_link(link->link) && wording->style != HOLDER_EXACT))
            text_add(wording->text, "[*]");
        else
            add_phrase(wording, link);
    }
}

void add_holder(struct interpreter *interpreter, const struct holder *holder,
                enum holder_style style, struct text *text)
{
    const struct wording wording = {interpreter, holder, style, text};
    for (const struct term *term = holder->terms; term < holder->terms + holder->count; term++) {
        enum term_kind kind = term->phrase->kind;
        if (kind == TERM_LINK || (kind == TERM_CLAUSE && is_withheld(&wording, term)))
            continue;
        add_phrase(&wording, term);
    }
}

void add_links_past(struct interpreter *interpreter, const struct holder *holder, size_t step,
                    struct text *text)
{
    const struct term *first = holder->terms + 1;
    while (first < holder->terms + holder->count && first->step <= step)
        first++;
    add_links(&(struct wording){interpreter, holder, HOLDER_PATTERN, text}, first);
}

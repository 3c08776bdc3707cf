/* A V8 string is flat, or two others joined, or a slice of another. A snapshot has the first 1024
 * UTF-16 units of flat ones, and does not say where a slice begins. */
#include "base/unicode.h"
#include "languages/javascript/javascript.h"
#include "languages/text_rules.h"

#include <string.h>

#define LONGEST_IN_SNAPSHOT 1024
#define STRING_HEADER 16    /* bytes */
#define LONGEST_CHARACTER 4 /* bytes */

/* Joined strings can share their halves, so a few nodes can stand for a vast tree. */
#define MOST_PIECES 1000000

/* Whether a flat string is longer than its text in the snapshot, or may be. V8 writes only the low
 * 16 bits of a character that takes two units, and "???" for the half of one that it cuts through.
 * Such a text can seem as short as half the limit, and then only the string's size tells. */
static bool may_be_cut(const uint8_t *at, const uint8_t *end, uint64_t size)
{
    uint64_t units = 0;
    bool wide = false;
    bool ends_in_half = ends_with((const char *)at, "???");
    while (at < end) {
        uint32_t character = utf8_next(&at, end);
        units += character > 0xffff ? 2 : 1;
        wide |= character > 0xff;
    }
    if (units == LONGEST_IN_SNAPSHOT)
        return true;
    units -= ends_in_half ? 2 : 0;
    if (units < LONGEST_IN_SNAPSHOT / 2 || units > LONGEST_IN_SNAPSHOT)
        return false;
    /* An external string's size leaves out its characters. */
    if (size < units)
        return wide;
    return size >= STRING_HEADER + 2 * LONGEST_IN_SNAPSHOT &&
           (ends_in_half || size > round_up(STRING_HEADER + 2 * units, 8));
}

/* Moves up to `*room` characters of the flat string to the text. */
static enum text_extent add_flat(struct inspector *inspector, uint32_t node, size_t *room,
                                 struct text *text)
{
    SCOPED_TEXT struct text flat = {0};
    if (!inspect_text(inspector, node, (MIN(*room, UINT32_MAX) + 1) * LONGEST_CHARACTER, &flat))
        return NO_TEXT;
    const uint8_t *begin = (const uint8_t *)text_string(&flat);
    const uint8_t *end = begin + flat.chars.count;
    const uint8_t *at = begin;
    size_t count = 0;
    for (; at < end && count < *room; count++)
        utf8_next(&at, end);
    *room -= count;
    text_add_bytes(text, text_string(&flat), (size_t)(at - begin));
    return at < end || may_be_cut(begin, end, heap_shallow_size(inspector->heap, node))
               ? PARTIAL_TEXT
               : WHOLE_TEXT;
}

enum text_extent js_add_text(struct inspector *inspector, uint32_t node, size_t most,
                             struct text *text)
{
    const struct heap *heap = inspector->heap;
    if (js_is_a(heap, node, "(string)"))
        return add_flat(inspector, node, &most, text);
    if (!js_is_a(heap, node, "(concatenated string)"))
        return NO_TEXT;

    SCOPED_ARRAY u32_array seconds = {0};
    struct error ignored;
    size_t before = text->chars.count;
    for (size_t pieces = 0; pieces < MOST_PIECES; pieces++) {
        if (js_is_a(heap, node, "(concatenated string)")) {
            text->failed |= !array_push(&seconds, &ignored, js_internal(inspector, node, "second"));
            node = js_internal(inspector, node, "first");
            continue;
        }
        /* V8 writes no edge to the empty string. */
        if (node != NONE && (!js_is_a(heap, node, "(string)") ||
                             add_flat(inspector, node, &most, text) != WHOLE_TEXT))
            break;
        if (!seconds.count)
            return WHOLE_TEXT;
        node = seconds.at[--seconds.count];
    }
    return text->chars.count > before ? PARTIAL_TEXT : NO_TEXT;
}

static enum text_form form_of(const struct heap *heap, uint32_t type)
{
    return strcmp(heap_type_name(heap, type), "(concatenated string)") == 0 ? TEXT_JOINED
                                                                            : TEXT_NONE;
}

static void find_halves(struct inspector *inspector, uint32_t node, uint32_t halves[2])
{
    halves[0] = js_internal(inspector, node, "first");
    halves[1] = js_internal(inspector, node, "second");
}

const struct text_rules JAVASCRIPT_TEXTS = {
    .form_of = form_of,
    .find_halves = find_halves,
    .limits = "A snapshot has no buffer's contents, and only the first 1,024 characters of a "
              "string.",
};

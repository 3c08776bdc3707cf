#include "formats/v8/json.h"

#include "base/unicode.h"

#include <stdlib.h>
#include <string.h>

#define SEARCH_SPAN 256

bool json_peek(struct cursor *cursor, uint8_t *byte, struct error *error)
{
    for (;; cursor->at++) {
        if (!cursor_need(cursor, 1, error))
            return false;
        *byte = *cursor->at;
        if (!json_is_blank(*byte))
            return true;
    }
}

bool json_expect(struct cursor *cursor, const char *allowed, uint8_t *byte, struct error *error)
{
    if (!json_peek(cursor, byte, error))
        return false;
    if (!*byte || (*byte != (uint8_t)*allowed && !strchr(allowed, *byte)))
        return fail_corrupt(cursor->source, cursor_offset(cursor), error,
                            "JSON needs one of %s here", allowed);
    cursor->at++;
    return true;
}

/* Appends the escaped character as modified UTF-8, in which surrogates stand alone. */
static bool read_escape(struct cursor *cursor, struct text *raw, struct error *error)
{
    static const char LETTERS[] = "\"\\/bfnrt";
    static const char MEANINGS[] = "\"\\/\b\f\n\r\t";
    const uint8_t *bytes = cursor_take(cursor, 2, error);
    if (!bytes || !raw)
        return bytes;
    const char *letter = bytes[1] ? strchr(LETTERS, bytes[1]) : NULL;
    if (letter) {
        text_add_bytes(raw, &MEANINGS[letter - LETTERS], 1);
        return true;
    }
    char digits[5] = "";
    if (bytes[1] == 'u') {
        if (!(bytes = cursor_take(cursor, 4, error)))
            return false;
        memcpy(digits, bytes, 4);
    }
    if (strspn(digits, "0123456789abcdefABCDEF") != 4)
        return fail_corrupt(cursor->source, cursor_offset(cursor) - 1, error,
                            "a bad escape in a string");
    unsigned long unit = strtoul(digits, NULL, 16);
    const char encoded[] = {(char)(0xe0 | unit >> 12), (char)(0x80 | (unit >> 6 & 0x3f)),
                            (char)(0x80 | (unit & 0x3f))};
    text_add_bytes(raw, encoded, sizeof encoded);
    return true;
}

/* Looks no further than it must, so that a string full of escapes is still read once. */
static const uint8_t *find_quote_or_escape(const uint8_t *at, const uint8_t *end)
{
    for (size_t span = 0; at < end; at += span) {
        span = MIN((size_t)(end - at), SEARCH_SPAN);
        const uint8_t *quote = memchr(at, '"', span);
        const uint8_t *escape = memchr(at, '\\', quote ? (size_t)(quote - at) : span);
        if (quote || escape)
            return escape ? escape : quote;
    }
    return end;
}

bool json_read_string(struct cursor *cursor, size_t most, struct text *text, struct error *error)
{
    uint8_t quote = 0;
    SCOPED_TEXT struct text raw = {0};
    if (!json_expect(cursor, "\"", &quote, error))
        return false;
    for (;;) {
        if (!cursor_need(cursor, 1, error))
            return false;
        const uint8_t *start = cursor->at;
        const uint8_t *stop = find_quote_or_escape(start, cursor->end);
        cursor->at = stop;
        bool ends = stop < cursor->end && *stop == '"';
        bool keeping = text && raw.chars.count < most;
        size_t kept = keeping ? MIN((size_t)(stop - start), most - raw.chars.count) : 0;
        if (ends && keeping && !raw.chars.count) {
            text_add_modified_utf8(text, start, kept);
        } else if (kept) {
            text_add_bytes(&raw, (const char *)start, kept);
        }
        if (ends)
            break;
        if (stop < cursor->end && !read_escape(cursor, keeping ? &raw : NULL, error))
            return false;
    }
    cursor->at++;
    if (raw.chars.count)
        text_add_modified_utf8(text, (const uint8_t *)raw.chars.at, raw.chars.count);
    return !text || (text_check(&raw, error) && text_check(text, error));
}

bool json_skip_value(struct cursor *cursor, struct error *error)
{
    for (size_t depth = 0;;) {
        uint8_t byte = 0;
        if (!json_peek(cursor, &byte, error))
            return false;
        bool closes = byte == ']' || byte == '}';
        if (!depth && (closes || byte == ','))
            return true;
        if (byte == '"') {
            if (!json_read_string(cursor, 0, NULL, error))
                return false;
        } else {
            cursor->at++;
            depth = depth + (byte == '[' || byte == '{') - closes;
        }
        if (depth > JSON_DEEPEST)
            return fail_corrupt(cursor->source, cursor_offset(cursor), error,
                                "JSON is nested more than %d deep, which is the limit",
                                JSON_DEEPEST);
        if (!depth && (closes || byte == '"'))
            return true;
    }
}

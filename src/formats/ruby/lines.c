/* Ruby writes its JSON by hand, and a general parser would be ten times slower and too strict: the
 * paths of files are written without escapes, and old versions leave control characters raw. */
#include "formats/ruby/lines.h"

#include "base/unicode.h"

struct word {
    const char *text;
    size_t size;
};

#define WORD(text)             \
    {                          \
        text, sizeof(text) - 1 \
    }

static const struct word KEYS[KEY_COUNT] = {
    [KEY_ADDRESS] = WORD("address"),
    [KEY_TYPE] = WORD("type"),
    [KEY_CLASS] = WORD("class"),
    [KEY_MEMSIZE] = WORD("memsize"),
    [KEY_REFERENCES] = WORD("references"),
    [KEY_SHAPE_ID] = WORD("shape_id"),
    [KEY_VALUE] = WORD("value"),
    [KEY_BYTESIZE] = WORD("bytesize"),
    [KEY_LENGTH] = WORD("length"),
    [KEY_SIZE] = WORD("size"),
    [KEY_SHARED] = WORD("shared"),
    [KEY_IMEMO_TYPE] = WORD("imemo_type"),
    [KEY_STRUCT] = WORD("struct"),
    [KEY_FILE] = WORD("file"),
    [KEY_LINE] = WORD("line"),
    [KEY_METHOD] = WORD("method"),
    [KEY_NAME] = WORD("name"),
    [KEY_SUPERCLASS] = WORD("superclass"),
    [KEY_SINGLETON] = WORD("singleton"),
    [KEY_ROOT] = WORD("root"),
    [KEY_ID] = WORD("id"),
    [KEY_PARENT_ID] = WORD("parent_id"),
    [KEY_EDGE_NAME] = WORD("edge_name"),
    [KEY_REDACTED] = WORD("redacted"),
};

static const struct word KINDS[RUBY_OTHER] = {
    [RUBY_STRING] = WORD("STRING"), [RUBY_OBJECT] = WORD("OBJECT"),  [RUBY_ARRAY] = WORD("ARRAY"),
    [RUBY_HASH] = WORD("HASH"),     [RUBY_IMEMO] = WORD("IMEMO"),    [RUBY_DATA] = WORD("DATA"),
    [RUBY_CLASS] = WORD("CLASS"),   [RUBY_MODULE] = WORD("MODULE"),  [RUBY_ICLASS] = WORD("ICLASS"),
    [RUBY_SYMBOL] = WORD("SYMBOL"), [RUBY_FLOAT] = WORD("FLOAT"),    [RUBY_ROOT] = WORD("ROOT"),
    [RUBY_SHAPE] = WORD("SHAPE"),   [RUBY_FREE_SLOT] = WORD("NONE"),
};

/* `count` if it is none of them. Unrolled, each comparison is one or two loads. */
HOT_INLINE size_t find_word(const struct word *words, size_t count, struct slice slice)
{
    size_t size = slice_size(slice);
#pragma GCC unroll 32
    for (size_t i = 0; i < count; i++)
        if (size == words[i].size && memcmp(slice.at, words[i].text, words[i].size) == 0)
            return i;
    return count;
}

bool ruby_need_line(struct cursor *cursor, size_t skipped, size_t *size, struct error *error)
{
    uint64_t left = cursor->limit - cursor_offset(cursor);
    for (size_t searched = skipped; searched < left; searched = *size) {
        size_t wanted = searched == skipped ? searched + 1 : MIN(2 * searched, left);
        if (!cursor_need(cursor, wanted, error))
            return false;
        *size = (size_t)(cursor->end - cursor->at);
        const uint8_t *newline = memchr(cursor->at + searched, '\n', *size - searched);
        if (newline) {
            *size = (size_t)(newline + 1 - cursor->at);
            return true;
        }
    }
    *size = left;
    return cursor_need(cursor, left, error);
}

HOT_INLINE const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\r'))
        at++;
    return at;
}

/* This and the next two return the closing quote or bracket, or NULL. */
HOT_INLINE const char *end_of_string(const char *begin, const char *end)
{
    for (const char *at = begin; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *escapes = at;
        while (escapes > begin && escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at;
    }
    return NULL;
}

/* A path may have quotes in it, so it ends only where the next member begins. */
static const char *end_of_path(const char *at, const char *end)
{
    for (; (at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end; at++) {
        const char *next = skip_blanks(at + 2, end);
        if ((at[1] == ',' && next < end && *next == '"') || (at[1] == '}' && next == end))
            return at;
    }
    return NULL;
}

/* Lists hold only addresses, and "flags" only words and numbers, so neither nests. */
HOT_INLINE const char *end_of_value(struct slice key, const char *at, const char *end)
{
    if (*at != '"')
        return memchr(at, *at == '[' ? ']' : '}', (size_t)(end - at));
    return slice_is(key, "file") ? end_of_path(at + 1, end) : end_of_string(at + 1, end);
}

HOT_INLINE bool next_member(struct slice *rest, struct member *member)
{
    const char *end = rest->end;
    if (rest->at == end || (*rest->at != '{' && *rest->at != ','))
        return false;
    const char *at = member->whole.at = skip_blanks(rest->at + 1, end);
    if (at == end || *at != '"')
        return false;
    member->key = (struct slice){at + 1, memchr(at + 1, '"', (size_t)(end - at - 1))};
    at = member->key.end;
    if (!at || end - at < 2 || at[1] != ':' || (at = skip_blanks(at + 2, end)) == end)
        return false;
    if (*at == '"' || *at == '[' || *at == '{') {
        member->value = (struct slice){at + 1, end_of_value(member->key, at, end)};
        if (!member->value.end)
            return false;
        at = member->value.end + 1;
    } else {
        for (member->value.at = at; at < end && *at != ',' && *at != '}' && *at != ' ';)
            at++;
        member->value.end = at;
    }
    member->whole.end = at;
    rest->at = skip_blanks(at, end);
    return true;
}

bool ruby_next_member(struct slice *rest, struct member *member)
{
    return next_member(rest, member);
}

bool ruby_fail_at(const struct source *source, const struct ruby_line *line, const char *at,
                  const char *expected, struct error *error)
{
    return fail_corrupt(source, line->offset + (uint64_t)(at - line->whole.at), error,
                        "expected %s", expected);
}

bool ruby_parse_line(const struct source *source, struct slice text, uint64_t offset,
                     struct ruby_line *line, struct error *error)
{
    *line = (struct ruby_line){.whole = text, .offset = offset};
    if (text.at == text.end || *text.at != '{')
        return ruby_fail_at(source, line, text.at, "a line that begins with {", error);
    for (struct member member; next_member(&text, &member);) {
        size_t key = find_word(KEYS, KEY_COUNT, member.key);
        if (key < KEY_COUNT)
            line->values[key] = member.value;
    }
    if (text.at == text.end || *text.at != '}' || skip_blanks(text.at + 1, text.end) != text.end)
        return ruby_fail_at(source, line, text.at, "another member, or } and a newline", error);
    if (!line->values[KEY_TYPE].at)
        return ruby_fail_at(source, line, line->whole.at, "a line with a \"type\"", error);
    line->kind = (enum ruby_kind)find_word(KINDS, RUBY_OTHER, line->values[KEY_TYPE]);
    return true;
}

bool ruby_trim_line(const struct source *source, struct slice *text)
{
    bool has_newline = text->end[-1] == '\n';
    text->end -= has_newline;
    if (skip_blanks(text->at, text->end) == text->end)
        text->end = text->at;
    else if (!has_newline)
        return ruby_parse_line(source, *text, 0, &(struct ruby_line){0}, &(struct error){0});
    return true;
}

/* One more than each digit's value. */
static const uint8_t DIGITS[256] = {
    ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['a'] = 11,
    12,        13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16};

/* Returns where the digits end. Past sixteen, they are left for the caller to stumble on. */
HOT_INLINE const char *take_hexadecimal(const char *at, const char *end, uint64_t *number)
{
    uint64_t value = 0;
    if (end - at > 2 && at[0] == '0' && at[1] == 'x')
        at += 2;
    for (end = at + MIN(end - at, 16); at < end && DIGITS[(uint8_t)*at]; at++)
        value = value * 16 + DIGITS[(uint8_t)*at] - 1;
    *number = value;
    return at;
}

bool ruby_next_address(struct slice *list, uint64_t *address)
{
    if (list->at == list->end || *list->at != '"')
        return false;
    const char *at = take_hexadecimal(list->at + 1, list->end, address);
    if (at == list->end || *at++ != '"')
        return false;
    list->at = at < list->end && *at == ',' ? skip_blanks(at + 1, list->end) : at;
    return true;
}

size_t ruby_count_addresses(struct slice list)
{
    size_t quotes = 0;
    for (const char *at = list.at; at != list.end; at++)
        quotes += *at == '"';
    return quotes / 2;
}

bool ruby_address(struct slice value, uint64_t *address)
{
    *address = 0;
    return !value.at || take_hexadecimal(value.at, value.end, address) == value.end;
}

bool ruby_number(struct slice value, uint64_t *number)
{
    uint64_t sum = 0;
    bool valid = slice_size(value) < 20;
    for (const char *at = value.at; valid && at != value.end; at++) {
        valid = *at >= '0' && *at <= '9';
        sum = sum * 10 + (uint64_t)(*at - '0');
    }
    *number = valid ? sum : 0;
    return valid;
}

void ruby_add_string(struct slice value, size_t most, struct text *text)
{
    static const char LETTERS[] = "btnfr";
    size_t before = text->chars.count;
    for (const char *at = value.at; at != value.end && !text->failed;) {
        size_t added = text->chars.count - before;
        if (added >= most)
            return;
        size_t reach = MIN((size_t)(value.end - at), most - added);
        const char *escape = memchr(at, '\\', reach);
        size_t plain = escape ? (size_t)(escape - at) : reach;
        text_add_modified_utf8(text, (const uint8_t *)at, plain);
        at += plain;
        if (!escape)
            continue;
        if (++at == value.end)
            return;
        const char *letter = memchr(LETTERS, *at, sizeof LETTERS - 1);
        uint64_t character = letter ? (uint8_t) "\b\t\n\f\r"[letter - LETTERS] : (uint8_t)*at;
        if (*at++ == 'u')
            at = take_hexadecimal(at, at + MIN(value.end - at, 4), &character);
        uint64_t low = 0;
        /* Ruby writes no surrogates, but a tool that filters its dump may. */
        if (value.end - at >= 6 && at[0] == '\\' && at[1] == 'u' &&
            take_hexadecimal(at + 2, at + 6, &low) == at + 6 &&
            join_surrogates((uint32_t)character, (uint32_t)low)) {
            character = join_surrogates((uint32_t)character, (uint32_t)low);
            at += 6;
        }
        text_add_character(text, (uint32_t)character);
    }
}

/* What may stay of a string that names something. V8 and Blink put data in several kinds of name.
 */
#include "formats/v8/redaction.h"

#include <inttypes.h>

#define DIGITS "0123456789"
#define LONGEST_PLACEHOLDER 121 /* too long for the name of a class, as any longer key is */

static bool is_engines_word(const char *name)
{
    static const char *const WORDS[] = {
        "",     "bigint",   "bool",   "double", "false",      "heap number",    "hole",
        "int",  "null",     "number", "system", "smi number", "private symbol", "symbol",
        "true", "undefined"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strcmp(name, WORDS[i]) == 0)
            return true;
    return starts_with(name, "system / ") || (*name == '(' && ends_with(name, ")"));
}

/* The id in the last "@id" that `tail` follows, or 0. */
static uint64_t id_before(const char *name, const char *tail)
{
    uint64_t found = 0;
    for (const char *at = name; (at = strchr(at, '@'));) {
        uint64_t id = 0;
        for (at++; *at >= '0' && *at <= '9'; at++)
            id = id * 10 + (uint64_t)(*at - '0');
        found = starts_with(at, tail) ? id : found;
    }
    return found;
}

/* "N / part of key (K @id) -> value (V @id) pair in WeakMap (table @id)" quotes the key and the
 * value. DevTools needs only its shape and the ids. */
static void add_weak_map_link(struct text *text, const char *name)
{
    text_add_bytes(text, name, strspn(name, DIGITS));
    if (!strstr(name, ") pair in WeakMap (table @")) {
        text_add(text, " / WeakMap");
        return;
    }
    text_printf(text,
                " / part of key (* @%" PRIu64 ") -> value (* @%" PRIu64
                ") pair in WeakMap (table @%" PRIu64 ")",
                id_before(name, ") -> value ("), id_before(name, ") pair in WeakMap ("),
                id_before(name, ")"));
}

/* Of a URL that is all content, the length up to its colon; otherwise the whole length. */
static size_t length_before_content(const char *name)
{
    static const char *const SCHEMES[] = {"data:", "javascript:", "blob:"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++)
        for (const char *at = name; (at = strcasestr(at, SCHEMES[i])); at++)
            if ((at == name || at[-1] == ' ') && at[strlen(SCHEMES[i])] != ':')
                length = MIN(length, (size_t)(at - name) + strlen(SCHEMES[i]));
    return length;
}

/* Leaves out an element's attributes, and a URL's content, credentials, query and fragment. */
static void add_name(struct text *text, const char *name)
{
    const char *tag = name + (starts_with(name, "Detached ") ? strlen("Detached ") : 0);
    if (*tag == '<' && strchr(tag, ' ') && !starts_with(tag, "<symbol ")) {
        text_printf(text, "%.*s>", (int)(strchr(tag, ' ') - name), name);
        return;
    }
    const char *end = name + length_before_content(name);
    const char *host = strstr(name, "://");
    if (host && host < end) {
        host += strlen("://");
        text_add_bytes(text, name, (size_t)(host - name));
        const char *credentials_end = memrchr(host, '@', strcspn(host, "/?#"));
        name = credentials_end ? credentials_end + 1 : host;
        end = MAX(name, MIN(end, name + strcspn(name, "?#;")));
    }
    text_add_bytes(text, name, MIN((size_t)(end - name), strcspn(name, "?")));
}

/* Distinct keys stay distinct and as long as they were, since DevTools makes classes of the objects
 * whose first 120 characters of keys agree. */
static void add_placeholder(struct text *text, const char *key, uint64_t number)
{
    static const char LETTERS[] = DIGITS "abcdefghijklmnopqrstuvwxyz";
    size_t length = strlen(key) + (strpbrk(key, ",'\"{}") ? 2 : 0);
    text_add(text, "*");
    for (; number; number /= strlen(LETTERS))
        text_add_bytes(text, &LETTERS[number % strlen(LETTERS)], 1);
    while (text->chars.count < MIN(length, LONGEST_PLACEHOLDER) && !text->failed)
        text_add(text, "*");
}

void v8_add_redacted(struct text *text, const char *string, unsigned uses,
                     struct redaction *redaction)
{
    uint64_t *tallies = redaction->tallies;
    bool is_kept_key =
        (uses & AS_KEY) && (strcmp(string, "__proto__") == 0 ||
                            map_get(&redaction->kept.keys, hash_string(string)) != NONE);
    if ((uses & AS_LINK) && (strstr(string, "part of key (") || strstr(string, " in WeakMap"))) {
        add_weak_map_link(text, string);
    } else if ((uses & (AS_NAME | AS_LINK)) || is_kept_key ||
               ((uses & AS_KIND) && is_engines_word(string))) {
        add_name(text, string);
    } else if (uses & AS_KEY) {
        add_placeholder(text, string, ++tallies[REMOVED_KEYS]);
        return;
    } else {
        text_add(text, REDACTED);
        tallies[REMOVED_STRINGS]++;
        return;
    }
    tallies[KEPT_NAMES]++;
    tallies[REMOVED_NAME_PARTS] += strcmp(string, text_string(text)) != 0;
}

#include "base/unicode.h"

#include "base/os.h"

#include <pthread.h>
#include <string.h>

#define REPLACEMENT 0xfffdU

static bool is_high_surrogate(uint32_t unit)
{
    return unit >= 0xd800 && unit < 0xdc00;
}

static bool is_low_surrogate(uint32_t unit)
{
    return unit >= 0xdc00 && unit < 0xe000;
}

void text_add_character(struct text *text, uint32_t character)
{
    if (!character || character > 0x10ffff || is_high_surrogate(character) ||
        is_low_surrogate(character))
        character = REPLACEMENT;
    static const uint8_t lead[] = {0, 0x00, 0xc0, 0xe0, 0xf0};
    size_t length = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    char bytes[4];
    for (size_t i = length; i-- > 1; character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(lead[length] | character);
    text_add_bytes(text, bytes, length);
}

uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    return is_high_surrogate(high) && is_low_surrogate(low)
               ? 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)
               : 0;
}

/* Adds one UTF-16 unit or whole character. `*pending` carries a high surrogate to the next call. */
static void add_unit(struct text *text, uint32_t *pending, uint32_t unit)
{
    if (*pending && is_low_surrogate(unit))
        unit = join_surrogates(*pending, unit);
    else if (*pending)
        text_add_character(text, REPLACEMENT);
    *pending = is_high_surrogate(unit) ? unit : 0;
    if (!*pending)
        text_add_character(text, unit);
}

uint32_t utf8_next(const uint8_t **at, const uint8_t *end)
{
    uint32_t lead = *(*at)++;
    if (lead < 0x80)
        return lead;
    if (lead < 0xc0 || lead >= 0xf8)
        return REPLACEMENT;
    unsigned following = 1U + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t character = lead & (0x3fU >> following);
    for (; following; following--) {
        if (*at == end || (**at & 0xc0) != 0x80)
            return REPLACEMENT;
        character = character << 6 | (*(*at)++ & 0x3fU);
    }
    return character;
}

void text_add_modified_utf8(struct text *text, const uint8_t *bytes, size_t length)
{
    size_t plain = 0;
    while (plain < length && bytes[plain] && bytes[plain] < 0x80)
        plain++;
    text_add_bytes(text, (const char *)bytes, plain);
    if (plain == length)
        return;

    uint32_t pending = 0;
    for (const uint8_t *at = bytes + plain, *end = bytes + length; at < end;)
        add_unit(text, &pending, utf8_next(&at, end));
    if (pending)
        text_add_character(text, REPLACEMENT);
}

void text_add_latin1(struct text *text, const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text_add_character(text, bytes[i]);
}

void text_add_utf16(struct text *text, const uint8_t *bytes, size_t units, bool big_endian)
{
    uint32_t pending = 0;
    for (size_t i = 0; i < units; i++)
        add_unit(text, &pending,
                 (uint32_t)bytes[2 * i + !big_endian] << 8 | bytes[2 * i + big_endian]);
    if (pending)
        text_add_character(text, REPLACEMENT);
}

size_t utf8_prefix_size(const char *string, size_t *characters)
{
    size_t size = 0;
    size_t count = 0;
    for (; string[size] && count < *characters; count++)
        do
            size++;
        while ((string[size] & 0xc0) == 0x80);
    *characters = count;
    return size;
}

void text_add_json_string(struct text *text, const char *string)
{
    const uint8_t *at = (const uint8_t *)string;
    const uint8_t *end = at + strlen(string);
    text_add(text, "\"");
    for (;;) {
        const uint8_t *plain = at;
        while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
            at++;
        text_add_bytes(text, (const char *)plain, (size_t)(at - plain));
        if (at == end)
            break;
        uint32_t character = utf8_next(&at, end);
        if (character > 0xffff)
            text_printf(text, "\\u%04x", 0xd800 + ((character - 0x10000) >> 10 & 0x3ff));
        text_printf(text, "\\u%04x", character > 0xffff ? 0xdc00 + (character & 0x3ff) : character);
    }
    text_add(text, "\"");
}

static locale_t utf8;

static void make_locale(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, OS_UTF8_LOCALE, (locale_t)0);
}

locale_t utf8_locale(void)
{
    static pthread_once_t made = PTHREAD_ONCE_INIT;
    pthread_once(&made, make_locale);
    return utf8;
}

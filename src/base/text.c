#include "base/text.h"

#include <isa-l/crc64.h>
#include <stdio.h>
#include <string.h>

/* Lengthens the text, and returns where the new characters go, or NULL. */
static char *extend(struct text *text, size_t length)
{
    struct error ignored;
    size_t before = text->chars.count;
    if (!array_reserve(&text->chars, before + length + 1, &ignored)) {
        text->failed = true;
        return NULL;
    }
    text->chars.count += length;
    text->chars.at[text->chars.count] = '\0';
    return text->chars.at + before;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    char *room = extend(text, length);
    if (room && length)
        memcpy(room, bytes, length);
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    char *room = length > 0 ? extend(text, (size_t)length) : NULL;
    if (room)
        vsnprintf(room, (size_t)length + 1, format, again);
    va_end(again);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_replace(struct text *text, size_t from, char old, const char *replacement)
{
    if (from >= text->chars.count || !strchr(text->chars.at + from, old))
        return;
    SCOPED_TEXT struct text tail = {0};
    text_add(&tail, text->chars.at + from);
    text->failed |= tail.failed;
    text->chars.at[text->chars.count = from] = '\0';
    for (const char *at = text_string(&tail); *at; at++)
        *at == old ? text_add(text, replacement) : text_add_bytes(text, at, 1);
}

void text_add_glob_literal(struct text *text, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text_printf(text, "%s%c", strchr("*?[\\", bytes[i]) ? "\\" : "", bytes[i]);
}

void text_clear(struct text *text)
{
    text->chars.count = 0;
}

void text_free(struct text *text)
{
    array_free(&text->chars);
}

uint64_t hash_string(const char *string)
{
    return crc64_ecma_refl(0, (const uint8_t *)string, strlen(string));
}

const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

static const char *after_character(const char *string)
{
    do
        string++;
    while ((*string & 0xc0) == 0x80);
    return string;
}

bool glob_matches(const char *pattern, const char *string)
{
    const char *after_star = NULL;
    const char *star_end = NULL; /* where the last star's match stops */
    while (*string) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = string;
        } else if (*pattern == '?' || *pattern == *string) {
            string = *pattern++ == '?' ? after_character(string) : string + 1;
        } else if (after_star) {
            pattern = after_star;
            string = star_end = after_character(star_end);
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool name_is_like(const char *pattern, const char *name)
{
    return strpbrk(pattern, "*?") ? glob_matches(pattern, name) : strstr(name, pattern) != NULL;
}

/* Building strings. A zeroed text is empty. A failed allocation is remembered in the text, so a
 * run of appends needs one check at its end. */
#pragma once

#include "base/array.h"

#include <stdarg.h>

struct text {
    ARRAY(char) chars; /* NUL follows the last */
    bool failed;
};

#define SCOPED_TEXT SCOPED(text_free)

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Replaces each `old` from the index `from` on. */
void text_replace(struct text *text, size_t from, char old, const char *replacement);
/* Adds them so that, to glob(3), they match only themselves. */
void text_add_glob_literal(struct text *text, const char *bytes, size_t length);
void text_clear(struct text *text);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text)
{
    return text->chars.count ? text->chars.at : "";
}

static inline bool text_check(const struct text *text, struct error *error)
{
    return !text->failed || fail_memory(error);
}

uint64_t hash_string(const char *string);
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

/* What follows the last slash. */
const char *file_name_of(const char *path);

/* Whether all of `string` matches `pattern`, in which only `*` and `?` are special: brackets
 * belong to the names of array classes. */
bool glob_matches(const char *pattern, const char *string);

/* As a glob; but a pattern with no wildcard may be any part of the name. */
bool name_is_like(const char *pattern, const char *name);

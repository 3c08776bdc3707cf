/* Turning the encodings found in heaps into valid UTF-8 with no NUL in it. Anything that cannot
 * be represented, lone surrogates and NUL among it, becomes U+FFFD. */
#pragma once

#include "base/text.h"

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Accepts UTF-8 and the JVM's modified form, which writes surrogate pairs as two characters. */
void text_add_modified_utf8(struct text *text, const uint8_t *bytes, size_t length);
void text_add_latin1(struct text *text, const uint8_t *bytes, size_t length);
void text_add_utf16(struct text *text, const uint8_t *bytes, size_t units, bool big_endian);

/* Decodes the character at `*at` and moves past it. Surrogates are passed through. */
uint32_t utf8_next(const uint8_t **at, const uint8_t *end);
void text_add_character(struct text *text, uint32_t character);

/* The character that two UTF-16 units stand for, or 0 if they are not a pair. */
uint32_t join_surrogates(uint32_t high, uint32_t low);

/* In quotes and in ASCII, so that it cannot control a terminal. */
void text_add_json_string(struct text *text, const char *string);

/* The bytes in the first `*characters` characters. It lowers that count to what the string has. */
size_t utf8_prefix_size(const char *string, size_t *characters);

/* For `uselocale`, around a call that needs it; 0 if there is none. It is never the whole
 * program's, because in it macOS's isspace and tolower take the bytes of UTF-8 for Latin-1. */
locale_t utf8_locale(void);

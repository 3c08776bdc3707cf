/* Text for people. Everything written through a page is escaped, so that nothing in a heap can
 * control a terminal. On a terminal it is also coloured and fitted to the width. */
#pragma once

#include "base/text.h"

#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_ACCENT, STYLE_ALERT };

struct page {
    FILE *out;
    bool colour;
    size_t width; /* 0 for no limit */
    size_t column;
    size_t hanging_indent; /* for the rest of this line, when it wraps */
    bool failed;           /* out of memory */
};

struct page page_open(FILE *out);

/* Whether it is a terminal that understands escape sequences. */
bool is_capable_terminal(FILE *out);

/* Writes on the current line, wrapping at spaces. */
void page_write(struct page *page, enum style style, const char *string);
void page_printf(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* Writes what fits on the current line, leaving out the middle if need be. */
void page_write_fitted(struct page *page, enum style style, const char *string);

/* Pads to a column, under which the line will wrap. */
void page_indent(struct page *page, size_t column);
void page_newline(struct page *page);

/* A line of its own, after an empty one. */
void page_heading(struct page *page, const char *heading);

/* A command that can be pasted into a shell: `holdfast` and the words, which end with NULL. */
void page_command(struct page *page, const char *lead, const char *const *words);

/* The columns that the string takes once it is escaped. */
size_t display_width(const char *string);

/* Appends the string with control characters, and those that reorder text, as \xNN or \uNNNN. */
void text_add_escaped(struct text *text, const char *string);

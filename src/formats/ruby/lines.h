/* Finding a dump's lines, and taking one apart. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

#include <string.h>

struct slice {
    const char *at; /* NULL for a member that the line lacks */
    const char *end;
};

/* The members that are read. */
enum ruby_key {
    KEY_ADDRESS,
    KEY_TYPE,
    KEY_CLASS,
    KEY_MEMSIZE,
    KEY_REFERENCES,
    KEY_SHAPE_ID,
    KEY_VALUE,
    KEY_BYTESIZE,
    KEY_LENGTH,
    KEY_SIZE,
    KEY_SHARED,
    KEY_IMEMO_TYPE,
    KEY_STRUCT,
    KEY_FILE,
    KEY_LINE,
    KEY_METHOD,
    KEY_NAME,
    KEY_SUPERCLASS,
    KEY_SINGLETON,
    KEY_ROOT,
    KEY_ID,
    KEY_PARENT_ID,
    KEY_EDGE_NAME,
    KEY_REDACTED, /* our own mark, on the first line of a copy */
    KEY_COUNT
};

/* The values of "type" that need telling apart. */
enum ruby_kind {
    RUBY_STRING,
    RUBY_OBJECT,
    RUBY_ARRAY,
    RUBY_HASH,
    RUBY_IMEMO, /* the interpreter's own: code, method entries, caches, closures' variables */
    RUBY_DATA,  /* wraps a C structure */
    RUBY_CLASS,
    RUBY_MODULE,
    RUBY_ICLASS, /* stands for a module among a class's ancestors */
    RUBY_SYMBOL,
    RUBY_FLOAT,
    RUBY_ROOT,
    RUBY_SHAPE,
    RUBY_FREE_SLOT,
    RUBY_OTHER,
};

struct ruby_line {
    struct slice whole;
    uint64_t offset;
    enum ruby_kind kind;
    struct slice values[KEY_COUNT]; /* without their quotes or brackets */
};

/* Makes the window reach from the cursor to the first newline at or after `skipped` more bytes.
 * `*size` includes that newline. If the file ends first, it is what is left of the file. */
bool ruby_need_line(struct cursor *cursor, size_t skipped, size_t *size, struct error *error);

/* Takes the newline off, and leaves a blank line empty. False if the line was cut short: only the
 * last can lack its newline, and it may be whole all the same. */
bool ruby_trim_line(const struct source *source, struct slice *text);

struct member {
    struct slice whole; /* "key":value */
    struct slice key;
    struct slice value;
};

/* Takes the member after the brace or comma at `rest->at`. False at the closing brace, and at
 * damage; `rest->at` is then left there. */
bool ruby_next_member(struct slice *rest, struct member *member);

/* `text` is a line without its newline, and `offset` its place in the source. */
bool ruby_parse_line(const struct source *source, struct slice text, uint64_t offset,
                     struct ruby_line *line, struct error *error);

/* False, with an error that gives the offset of `at`. */
bool ruby_fail_at(const struct source *source, const struct ruby_line *line, const char *at,
                  const char *expected, struct error *error);

/* Takes an address from a list of references. False at its end, when `list` is left empty, and at
 * damage. */
bool ruby_next_address(struct slice *list, uint64_t *address);
size_t ruby_count_addresses(struct slice list);

/* A member that is absent reads as 0. */
bool ruby_address(struct slice value, uint64_t *address);
bool ruby_number(struct slice value, uint64_t *number);

/* Appends about `most` bytes of a string's value, with its escapes undone. */
void ruby_add_string(struct slice value, size_t most, struct text *text);

static inline size_t slice_size(struct slice slice)
{
    return (size_t)(slice.end - slice.at);
}

static inline bool slice_is(struct slice slice, const char *word)
{
    return slice.at && slice_size(slice) == strlen(word) && !memcmp(slice.at, word, strlen(word));
}

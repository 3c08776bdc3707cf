/* A source map (ECMA-426), decoded to a sorted list of segments. Each segment says which place in
 * which source a place in the generated code came from. Lines and columns count from 0, and columns
 * are in UTF-16 units, as V8's are. */
#pragma once

#include "base/text.h"
#include "heap/names.h"

struct segment {
    uint32_t line;
    uint32_t column;
    uint32_t source; /* in the map's names; 0 for code that came from no source */
    uint32_t source_line;
    uint32_t source_column;
    uint32_t name; /* in the map's names; 0 if it has none */
};

struct source_map {
    ARRAY(struct segment) segments;
    struct names names;
};

/* Takes a plain map or an index map. Relative sources are resolved against `base`, which is the
 * map's own path or URL. The error does not name the file. */
bool source_map_parse(struct source_map *map, const char *json, size_t size, const char *base,
                      struct error *error);
void source_map_free(struct source_map *map);

/* The last segment of the line that begins at or before the column, or NULL. */
const struct segment *source_map_find(const struct source_map *map, uint32_t line, uint32_t column);

/* The value of a base 64 digit, or -1. */
int base64_digit(char character);

/* Appends `reference` as resolved against the path or URL `base`, without "." and "..". */
void add_resolved_address(struct text *text, const char *base, const char *reference);

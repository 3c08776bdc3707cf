#include "formats/v8/source_maps/source_map.h"

#include "base/unicode.h"

#include <jansson.h>
#include <string.h>

#define MOST_SEGMENTS (32U << 20)
#define MOST_SOURCE_NAMES (64 * MIB)
#define LONGEST_NAME 1024
#define LONGEST_ADDRESS 4096

/* A segment has the first of these, the first four, or all. Each is written as a difference from
 * the last of its kind. */
enum { COLUMN, SOURCE, SOURCE_LINE, SOURCE_COLUMN, NAME, FIELD_COUNT };

/* A plain map, or one section of an index map. */
struct section {
    uint32_t first_line;
    uint32_t first_column;
    u32_array sources;
    u32_array names;
};

static void section_free(struct section *section)
{
    array_free(&section->sources);
    array_free(&section->names);
}

void source_map_free(struct source_map *map)
{
    array_free(&map->segments);
    names_free(&map->names);
    *map = (struct source_map){0};
}

int base64_digit(char character)
{
    if (character >= 'A' && character <= 'Z')
        return character - 'A';
    if (character >= 'a' && character <= 'z')
        return character - 'a' + 26;
    if (character >= '0' && character <= '9')
        return character - '0' + 52;
    return character == '+' ? 62 : character == '/' ? 63 : -1;
}

/* The length of "scheme://host" or "scheme:", or 0 for a path. */
static size_t origin_length(const char *address)
{
    size_t scheme = strspn(address, "abcdefghijklmnopqrstuvwxyz+-");
    if (!scheme || address[scheme] != ':')
        return 0;
    if (!starts_with(address + scheme, "://"))
        return scheme + 1;
    return scheme + strlen("://") + strcspn(address + scheme + strlen("://"), "/");
}

void add_resolved_address(struct text *text, const char *base, const char *reference)
{
    const char *leader = origin_length(reference) ? reference : base;
    size_t origin = origin_length(leader);
    SCOPED_TEXT struct text path = {0};
    if (leader == base && *reference != '/') {
        const char *end = memrchr(base + origin, '/', strcspn(base + origin, origin ? "?#" : ""));
        text_add_bytes(&path, base + origin, end ? (size_t)(end + 1 - base) - origin : 0);
    }
    text_add(&path, reference + origin_length(reference));
    text->failed |= path.failed;
    text_add_bytes(text, leader, origin);
    const char *at = text_string(&path);
    text_add(text, *at == '/' ? "/" : "");
    for (size_t root = text->chars.count, length = 0; *at; at += length + (at[length] == '/')) {
        length = strcspn(at, "/");
        if (length == 2 && starts_with(at, "..")) {
            while (text->chars.count > root) {
                text->chars.at[--text->chars.count] = '\0';
                if (text->chars.count > root && text->chars.at[text->chars.count - 1] == '/')
                    break;
            }
        } else if (length > (*at == '.')) {
            text_add_bytes(text, at, length + (at[length] == '/'));
        }
    }
}

/* Five bits a digit, the lowest first, and a sixth that says whether more follow. The lowest bit
 * of all is the sign. */
static bool read_difference(const char **at, int64_t *value)
{
    uint64_t bits = 0;
    for (unsigned shift = 0;; shift = MIN(shift + 5, 35)) {
        int digit = base64_digit(**at);
        if (digit < 0)
            return false;
        ++*at;
        bits |= (uint64_t)(digit & 31) << shift;
        if (!(digit & 32))
            break;
    }
    *value += bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
    return bits <= UINT32_MAX;
}

static bool is_below(int64_t value, size_t limit)
{
    return value >= 0 && (uint64_t)value < limit;
}

/* As the standard has it, what is out of range is dropped and the rest stands. */
static bool add_segment(struct source_map *map, const struct section *section, uint32_t line,
                        const int64_t *fields, size_t count, struct error *error)
{
    if (!is_below(fields[COLUMN], INT32_MAX))
        return true;
    struct segment segment = {.line = section->first_line + line,
                              .column =
                                  (uint32_t)fields[COLUMN] + (line ? 0 : section->first_column)};
    if (count > SOURCE && is_below(fields[SOURCE], section->sources.count) &&
        is_below(fields[SOURCE_LINE], INT32_MAX) && is_below(fields[SOURCE_COLUMN], INT32_MAX)) {
        segment.source = section->sources.at[fields[SOURCE]];
        segment.source_line = (uint32_t)fields[SOURCE_LINE];
        segment.source_column = (uint32_t)fields[SOURCE_COLUMN];
    }
    if (count > NAME && is_below(fields[NAME], section->names.count))
        segment.name = section->names.at[fields[NAME]];
    if (map->segments.count == MOST_SEGMENTS)
        return fail(error, "it has more than %u segments, which is the limit", MOST_SEGMENTS);
    return array_push(&map->segments, error, segment);
}

static bool read_segments(struct source_map *map, const struct section *section,
                          const char *mappings, struct error *error)
{
    int64_t fields[FIELD_COUNT] = {0};
    uint32_t line = 0;
    for (const char *at = mappings; *at; at += *at != '\0') {
        size_t count = 0;
        bool sound = true;
        while (sound && *at && *at != ',' && *at != ';')
            sound = count < FIELD_COUNT && read_difference(&at, &fields[count++]);
        if (!sound || (count > SOURCE && count < NAME))
            return fail(error, "`mappings` is damaged at its character %td", at - mappings);
        if (count && !add_segment(map, section, line, fields, count, error))
            return false;
        if (*at == ';') {
            line++;
            fields[COLUMN] = 0;
        }
    }
    return true;
}

static bool read_sources(struct source_map *map, struct section *section, const json_t *object,
                         const char *base, struct error *error)
{
    const json_t *sources = json_object_get(object, "sources");
    const json_t *root = json_object_get(object, "sourceRoot");
    SCOPED_TEXT struct text joined = {0};
    SCOPED_TEXT struct text resolved = {0};
    if (!array_resize(&section->sources, json_array_size(sources), error))
        return false;
    for (size_t i = 0; i < section->sources.count; i++) {
        const json_t *source = json_array_get(sources, i);
        if (!json_is_string(source) ||
            json_string_length(root) + json_string_length(source) > LONGEST_ADDRESS)
            continue;
        text_clear(&joined);
        text_clear(&resolved);
        text_add(&joined, json_string_length(root) ? json_string_value(root) : "");
        text_add(&joined, joined.chars.count && !ends_with(text_string(&joined), "/") ? "/" : "");
        text_add(&joined, json_string_value(source));
        add_resolved_address(&resolved, base, text_string(&joined));
        if (map->names.chars.count > MOST_SOURCE_NAMES)
            return fail(error, "the names of its sources are too long");
        if (!text_check(&joined, error) || !text_check(&resolved, error) ||
            !names_intern(&map->names, text_string(&resolved), &section->sources.at[i], error))
            return false;
    }
    return true;
}

static bool read_section(struct source_map *map, const json_t *object, const json_t *offset,
                         const char *base, struct error *error)
{
    const char *mappings = json_string_value(json_object_get(object, "mappings"));
    const json_t *names = json_object_get(object, "names");
    json_int_t line = json_integer_value(json_object_get(offset, "line"));
    json_int_t column = json_integer_value(json_object_get(offset, "column"));
    if (!mappings || !json_is_array(json_object_get(object, "sources")))
        return fail(error, "it is no source map, which has `sources` and `mappings`");
    if (!is_below(line, INT32_MAX) || !is_below(column, INT32_MAX))
        return fail(error, "a section's offset is out of range");
    SCOPED(section_free)
    struct section section = {.first_line = (uint32_t)line, .first_column = (uint32_t)column};
    if (!read_sources(map, &section, object, base, error) ||
        !array_resize(&section.names, json_array_size(names), error))
        return false;
    for (size_t i = 0; i < section.names.count; i++) {
        const json_t *name = json_array_get(names, i);
        if (json_is_string(name) && json_string_length(name) <= LONGEST_NAME &&
            !names_intern(&map->names, json_string_value(name), &section.names.at[i], error))
            return false;
    }
    return read_segments(map, &section, mappings, error);
}

static uint64_t place_of(const struct segment *segment)
{
    return pair_key(segment->line, segment->column);
}

/* Of several at one place the last is found, so one with a name goes last. */
static int by_place(const void *left, const void *right)
{
    const struct segment *a = left;
    const struct segment *b = right;
    if (place_of(a) != place_of(b))
        return COMPARE(place_of(a), place_of(b));
    return a->name != b->name ? COMPARE(a->name, b->name) : memcmp(a, b, sizeof *a);
}

bool source_map_parse(struct source_map *map, const char *json, size_t size, const char *base,
                      struct error *error)
{
    /* A server may put a line that begins so before a map, to keep it from being run. */
    const char *start = json;
    if (size >= 4 && memcmp(json, ")]}'", 4) == 0 && memchr(json, '\n', size))
        start = memchr(json, '\n', size);
    else if (size >= 3 && memcmp(json, BYTE_ORDER_MARK, 3) == 0)
        start += 3;
    json_error_t problem;
    json_auto_t *root = json_loadb(start, size - (size_t)(start - json), JSON_ALLOW_NUL, &problem);
    /* The parser's own message would quote the file, which may be any file. */
    if (!root)
        return json_error_code(&problem) == json_error_out_of_memory
                   ? fail_memory(error)
                   : fail(error, "it is not JSON at offset %td", start - json + problem.position);
    const json_t *sections = json_object_get(root, "sections");
    if (!json_is_array(sections) && !read_section(map, root, NULL, base, error))
        return false;
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);
        if (!read_section(map, json_object_get(section, "map"), json_object_get(section, "offset"),
                          base, error))
            return false;
    }
    for (size_t i = 1; i < map->segments.count; i++)
        if (place_of(&map->segments.at[i - 1]) > place_of(&map->segments.at[i])) {
            array_sort(&map->segments, by_place);
            break;
        }
    return true;
}

const struct segment *source_map_find(const struct source_map *map, uint32_t line, uint32_t column)
{
    size_t low = 0;
    for (size_t high = map->segments.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (place_of(&map->segments.at[middle]) <= pair_key(line, column))
            low = middle + 1;
        else
            high = middle;
    }
    return low && map->segments.at[low - 1].line == line ? &map->segments.at[low - 1] : NULL;
}

#include "formats/hprof/catalog.h"

#include "base/unicode.h"
#include "formats/hprof/records.h"
#include "formats/jvm/class_names.h"

#include <inttypes.h>

#define MAGIC "JAVA PROFILE "
#define VERSION_SIZE sizeof "1.0.2"

#define STRINGS_AHEAD 16

struct met_string {
    uint64_t id;
    uint32_t at;
    bool is_past_wanted_dump;
};

struct walk {
    ARRAY(struct met_string) strings;
    struct catalog *catalog;
    struct cursor cursor;
    uint32_t wanted_dump;
    bool inside_dump;
};

static void walk_free(struct walk *walk)
{
    cursor_free(&walk->cursor);
    array_free(&walk->strings);
}

static bool read_header(struct walk *walk, struct error *error)
{
    struct catalog *catalog = walk->catalog;
    const struct source *source = walk->cursor.source;
    if (source->size < FILE_HEADER_SIZE)
        return fail(error, "%s: cut short at offset %" PRIu64 ", inside the HPROF header",
                    source->name, source->size);
    const uint8_t *bytes = cursor_take(&walk->cursor, FILE_HEADER_SIZE, error);
    if (!bytes)
        return false;
    bytes += strlen(MAGIC);
    memcpy(catalog->version, bytes, VERSION_SIZE);
    if (!starts_with(catalog->version, "1.0.") || strlen(catalog->version) != VERSION_SIZE - 1 ||
        !strchr("123", catalog->version[4]))
        return fail(error, "%s: HPROF version '%.5s' at offset %zu is not one that Holdfast reads",
                    source->name, catalog->version, strlen(MAGIC));
    catalog->id_size = load_be32(bytes + VERSION_SIZE);
    catalog->time = load_be64(bytes + VERSION_SIZE + 4);
    return catalog->id_size == 4 || catalog->id_size == 8 ||
           fail_corrupt(source, strlen(MAGIC) + VERSION_SIZE, error,
                        "ids must have 4 or 8 bytes, not %" PRIu32, catalog->id_size);
}

static bool past_wanted_dump(const struct walk *walk)
{
    return walk->wanted_dump && walk->catalog->dump_count - walk->inside_dump >= walk->wanted_dump;
}

static bool check_index(const struct walk *walk, size_t index, struct error *error)
{
    return index < NONE ||
           fail(error, "%s: more than 4 GiB of names or stack traces, which is the limit",
                walk->cursor.source->name);
}

/* Ids and serials may be used again for a later dump, which must not rename ours. */
static bool put_unless_later(struct map *map, uint64_t key, uint32_t index, bool is_later,
                             struct error *error)
{
    return (is_later && map_get(map, key) != NONE) || map_put(map, key, index, error);
}

static bool define(const struct walk *walk, struct map *map, uint64_t key, size_t index,
                   struct error *error)
{
    return check_index(walk, index, error) &&
           put_unless_later(map, key, (uint32_t)index, past_wanted_dump(walk), error);
}

static bool read_string(struct walk *walk, uint64_t size, struct error *error)
{
    struct catalog *catalog = walk->catalog;
    uint32_t length = (uint32_t)MIN(size - MIN(size, catalog->id_size), LONGEST_SYMBOL);
    const uint8_t *bytes = cursor_take(&walk->cursor, catalog->id_size + length, error);
    return bytes && check_index(walk, catalog->strings.count, error) &&
           array_push(&walk->strings, error,
                      (struct met_string){load_id(bytes, catalog->id_size),
                                          (uint32_t)catalog->strings.count,
                                          past_wanted_dump(walk)}) &&
           array_append(&catalog->strings, &length, sizeof length, error) &&
           array_append(&catalog->strings, bytes + catalog->id_size, length, error);
}

/* There may be millions, so their table is made once, with its cache misses overlapping. */
static bool define_strings(const struct walk *walk, struct error *error)
{
    struct map *map = &walk->catalog->string_at;
    size_t count = walk->strings.count;
    size_t slots = 1;
    while (slots <= 2 * count)
        slots *= 2;
    if (!array_resize(&map->slots, slots, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct met_string *string = &walk->strings.at[i];
        if (i + STRINGS_AHEAD < count)
            __builtin_prefetch(&map->slots.at[hash_number(string[STRINGS_AHEAD].id) & (slots - 1)]);
        if (!put_unless_later(map, string->id, string->at, string->is_past_wanted_dump, error))
            return false;
    }
    return true;
}

static bool read_loaded_class(struct walk *walk, struct error *error)
{
    struct catalog *catalog = walk->catalog;
    size_t id_size = catalog->id_size;
    const uint8_t *bytes = cursor_take(&walk->cursor, 8 + 2 * id_size, error);
    if (!bytes)
        return false;
    struct loaded_class loaded = {load_id(bytes + 4, catalog->id_size),
                                  load_id(bytes + 8 + id_size, catalog->id_size)};
    return define(walk, &catalog->class_by_serial, load_be32(bytes), catalog->classes.count,
                  error) &&
           define(walk, &catalog->class_by_id, loaded.id, catalog->classes.count, error) &&
           array_push(&catalog->classes, error, loaded);
}

static bool read_frame(struct walk *walk, struct error *error)
{
    struct catalog *catalog = walk->catalog;
    size_t id_size = catalog->id_size;
    const uint8_t *bytes = cursor_take(&walk->cursor, 4 * id_size + 8, error);
    if (!bytes)
        return false;
    struct stack_frame frame = {.method_id = load_id(bytes + id_size, catalog->id_size),
                                .signature_id = load_id(bytes + 2 * id_size, catalog->id_size),
                                .file_id = load_id(bytes + 3 * id_size, catalog->id_size),
                                .class_serial = load_be32(bytes + 4 * id_size),
                                .line = (int32_t)load_be32(bytes + 4 * id_size + 4)};
    return define(walk, &catalog->frame_by_id, load_id(bytes, catalog->id_size),
                  catalog->frames.count, error) &&
           array_push(&catalog->frames, error, frame);
}

static bool read_trace(struct walk *walk, struct error *error)
{
    struct catalog *catalog = walk->catalog;
    const uint8_t *bytes = cursor_take(&walk->cursor, 12, error);
    if (!bytes)
        return false;
    uint32_t depth = load_be32(bytes + 8);
    if (!define(walk, &catalog->trace_by_serial, load_be32(bytes), catalog->traces.count, error) ||
        !array_push(&catalog->traces, error, depth))
        return false;
    for (; depth; depth--)
        if (!(bytes = cursor_take(&walk->cursor, catalog->id_size, error)) ||
            !array_push(&catalog->traces, error, load_id(bytes, catalog->id_size)))
            return false;
    return true;
}

/* Mends the two lengths that writers are known to get wrong. */
static bool repair_length(struct walk *walk, uint8_t tag, struct segment *segment,
                          struct error *error)
{
    uint64_t file_size = walk->cursor.source->size;
    uint64_t length = segment->end - segment->offset;
    uint64_t left = file_size - segment->offset;
    if (tag == TOP_HEAP_DUMP && left > length && (uint32_t)left == length) {
        segment->end = file_size; /* the length wrapped past 4 GiB */
    } else if (!length && left) {
        if (!cursor_need(&walk->cursor, 1, error))
            return false;
        if (*walk->cursor.at == TOP_SEGMENT || *walk->cursor.at == TOP_DUMP_END)
            return true;
        /* The writer never came back to fill the length in. */
        uint8_t last[RECORD_HEADER_SIZE] = {0};
        if (left >= sizeof last &&
            !source_read(walk->cursor.source, file_size - sizeof last, last, sizeof last, error))
            return false;
        segment->cut = last[0] != TOP_DUMP_END || load_be32(last + 5) != 0;
        segment->end = segment->cut ? file_size : file_size - sizeof last;
    }
    return true;
}

static bool add_segment(struct walk *walk, uint8_t tag, uint64_t *end, struct error *error)
{
    struct catalog *catalog = walk->catalog;
    struct segment segment = {.offset = cursor_offset(&walk->cursor), .end = *end};
    if (!repair_length(walk, tag, &segment, error))
        return false;
    *end = segment.end;
    segment.cut |= segment.end > walk->cursor.source->size;
    segment.end = MIN(segment.end, walk->cursor.source->size);

    bool begins = !walk->inside_dump;
    catalog->dump_count += begins;
    walk->inside_dump = tag == TOP_SEGMENT || segment.cut;
    if (walk->wanted_dump && walk->wanted_dump != catalog->dump_count)
        return true;
    if (begins)
        catalog->segments.count = 0;
    catalog->dump = catalog->dump_count;
    return array_push(&catalog->segments, error, segment);
}

static bool read_body(struct walk *walk, uint8_t tag, uint64_t size, struct error *error)
{
    switch (tag) {
    case TOP_STRING:
        return read_string(walk, size, error);
    case TOP_LOAD_CLASS:
        return read_loaded_class(walk, error);
    case TOP_FRAME:
        return read_frame(walk, error);
    case TOP_TRACE:
        return read_trace(walk, error);
    case TOP_DUMP_END:
        walk->inside_dump = false;
        return true;
    default:
        return true;
    }
}

/* Leaves `*offset` at the next record, or past the end of the file if this one is cut short. */
static bool read_top_record(struct walk *walk, uint64_t *offset, struct error *error)
{
    const struct source *source = walk->cursor.source;
    uint64_t start = *offset;
    *offset += RECORD_HEADER_SIZE;
    if (*offset > source->size)
        return true;
    cursor_seek(&walk->cursor, start, source->size);
    const uint8_t *header = cursor_take(&walk->cursor, RECORD_HEADER_SIZE, error);
    if (!header)
        return false;
    uint8_t tag = header[0];
    uint64_t size = load_be32(header + 5);
    *offset += size;
    if (tag == TOP_HEAP_DUMP || tag == TOP_SEGMENT)
        return add_segment(walk, tag, offset, error);

    /* An unknown record can be skipped, but one that does not even fit is no record. */
    bool fits = *offset <= source->size;
    if (!tag || (!fits && tag > TOP_LAST_OLD_TAG))
        return fail_corrupt(source, start, error, "0x%02x is not a kind of record", tag);
    if (!fits)
        return true;
    cursor_seek(&walk->cursor, start + RECORD_HEADER_SIZE, *offset);
    return read_body(walk, tag, size, error);
}

bool catalog_read(struct catalog *catalog, const struct source *source, uint32_t dump,
                  struct progress *progress, struct error *error)
{
    SCOPED(walk_free) struct walk walk = {.catalog = catalog, .wanted_dump = dump};
    cursor_init(&walk.cursor, source);
    progress_begin(progress, "reading names", source->size);
    if (!read_header(&walk, error))
        return false;
    uint64_t offset = cursor_offset(&walk.cursor);
    uint64_t last = offset;
    while (offset < source->size) {
        last = offset;
        if (!read_top_record(&walk, &offset, error))
            return false;
        atomic_store_explicit(&progress->done, last, memory_order_relaxed);
    }

    if (!catalog->dump_count && offset > source->size)
        return fail(error,
                    "%s: cut short or corrupt: the record at offset %" PRIu64
                    " runs past the end of the file, and no heap data comes before it",
                    source->name, last);
    if (!catalog->dump_count)
        return fail(error, "%s: the file ends at offset %" PRIu64 " with no heap dump in it",
                    source->name, source->size);
    if (dump > catalog->dump_count)
        return fail(error, "%s: there is no dump %" PRIu32 "; the file holds %" PRIu32,
                    source->name, dump, catalog->dump_count);
    catalog->truncated = walk.inside_dump && catalog->dump == catalog->dump_count;
    catalog->missing_bytes = offset - source->size;
    return define_strings(&walk, error);
}

/* Steps over heap records to the one that reaches into the tail. Returns where that ends, if it is
 * an array of primitives, which may well be all zeros, or is the last in the cursor's range and
 * `may_end_range`. Otherwise returns `tail`. A redacted copy of a cut dump can end in an object
 * that is all zeros, and so a record that ends just where the file does is believed. */
static uint64_t end_of_heap_records(struct cursor *cursor, uint64_t tail, bool may_end_range)
{
    unsigned id_size = load_be32(cursor->source->head + strlen(MAGIC) + VERSION_SIZE) == 4 ? 4 : 8;
    struct error ignored;
    struct record record = {0};
    while (cursor_offset(cursor) < tail)
        if (!read_record(cursor, id_size, &record, &ignored) ||
            !skip_body(cursor, id_size, &record, &ignored))
            return tail;
    return record.tag == TAG_PRIMITIVE_ARRAY || (may_end_range && cursor_at_limit(cursor))
               ? cursor_offset(cursor)
               : tail;
}

/* The record that reaches into the tail decides. Records may well end in zeros: the last one, which
 * marks the end, is its tag and eight of them. */
bool hprof_find_end(const struct source *source, uint64_t *end, struct error *error)
{
    static const uint8_t END_RECORD[RECORD_HEADER_SIZE] = {TOP_DUMP_END};
    uint8_t last[RECORD_HEADER_SIZE];
    uint64_t size = *end = source->size;
    uint64_t tail = size;
    if (size > FILE_HEADER_SIZE &&
        (!source_read(source, size - sizeof last, last, sizeof last, error) ||
         (memcmp(last, END_RECORD, sizeof last) != 0 &&
          !source_find_tail(source, TAIL_TEXT, &tail, error))))
        return false;
    if (tail == size || tail <= FILE_HEADER_SIZE)
        return true;

    SCOPED(cursor_free) struct cursor cursor;
    cursor_init(&cursor, source);
    uint64_t body = 0;
    uint64_t next = FILE_HEADER_SIZE;
    uint8_t tag = 0;
    while ((next < tail || (tag == TOP_SEGMENT && next <= size)) &&
           size - next >= RECORD_HEADER_SIZE) {
        cursor_seek(&cursor, next, size);
        const uint8_t *header = cursor_take(&cursor, RECORD_HEADER_SIZE, error);
        if (!header)
            return false;
        /* The end's tag is a comma, and so may have passed for text. */
        if (next >= tail && memcmp(header, END_RECORD, sizeof END_RECORD) != 0)
            break;
        tag = header[0];
        body = next + RECORD_HEADER_SIZE;
        next = body + load_be32(header + 5);
        if (tag == TOP_HEAP_DUMP && (uint32_t)(size - next) == 0)
            next = size; /* the length wrapped past 4 GiB */
        /* A length that was never filled in leads among the heap's records: see `repair_length`. */
        if (!tag || (tag > TOP_LAST_OLD_TAG && tag != TOP_SEGMENT && next > size))
            break;
    }
    bool has_heap = tag == TOP_SEGMENT || tag == TOP_HEAP_DUMP;
    if (next >= tail && next <= size && (next - tail < SHORTEST_DOUBTFUL_END || !has_heap)) {
        *end = next;
        return true;
    }
    /* Inside the heap's records, text that is no line is more likely a string. */
    if (!source_find_tail(source, TAIL_LINES, &tail, error))
        return false;
    if (size - tail < SHORTEST_DOUBTFUL_END)
        return true;
    cursor_seek(&cursor, body, MIN(next, size));
    bool may_end_range = tag == TOP_HEAP_DUMP || next >= size;
    *end = has_heap ? end_of_heap_records(&cursor, tail, may_end_range) : tail;
    return true;
}

void catalog_free(struct catalog *catalog)
{
    array_free(&catalog->segments);
    map_free(&catalog->string_at);
    array_free(&catalog->strings);
    map_free(&catalog->class_by_id);
    map_free(&catalog->class_by_serial);
    array_free(&catalog->classes);
    map_free(&catalog->frame_by_id);
    array_free(&catalog->frames);
    map_free(&catalog->trace_by_serial);
    array_free(&catalog->traces);
}

void catalog_add_string(const struct catalog *catalog, uint64_t id, struct text *text)
{
    uint32_t at = map_get(&catalog->string_at, id);
    if (at == NONE)
        return;
    uint32_t length = 0;
    memcpy(&length, catalog->strings.at + at, sizeof length);
    text_add_modified_utf8(text, catalog->strings.at + at + sizeof length, length);
}

void catalog_add_class_name(const struct catalog *catalog, uint64_t name_id, struct text *text)
{
    SCOPED_TEXT struct text written = {0};
    catalog_add_string(catalog, name_id, &written);
    text->failed |= written.failed;
    java_add_source_name(text, text_string(&written));
}

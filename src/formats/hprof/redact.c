/* Redacts each of a file's dumps, and then the records around them. HotSpot writes its whole symbol
 * table, with every string literal of every class, so a name stays only if something uses it. */
#include "formats/hprof/companion.h"
#include "formats/hprof/hprof.h"
#include "formats/hprof/redaction.h"

#include <isa-l/crc64.h>

struct file_copy {
    struct redaction *redaction;
    struct work *work;
    struct cursor cursor;
    unsigned id_size;
    uint32_t dump_count;
    struct map used_symbols; /* by `symbol_key` */
    struct map segment_at;   /* by offset, into `segment_ends` */
    u64_array segment_ends;
};

static void file_copy_free(struct file_copy *copy)
{
    cursor_free(&copy->cursor);
    map_free(&copy->used_symbols);
    map_free(&copy->segment_at);
    array_free(&copy->segment_ends);
}

/* An id may be defined twice, as a name and as a literal, so the text is part of the key. */
static uint64_t symbol_key(uint64_t id, const uint8_t *text, size_t length)
{
    return crc64_ecma_refl(hash_number(id), text, length);
}

static bool use_symbol(struct file_copy *copy, const struct catalog *catalog, uint64_t id,
                       struct error *error)
{
    uint32_t at = map_get(&catalog->string_at, id);
    uint32_t length = 0;
    if (at == NONE)
        return true;
    memcpy(&length, catalog->strings.at + at, sizeof length);
    return map_put(&copy->used_symbols,
                   symbol_key(id, catalog->strings.at + at + sizeof length, length), 0, error);
}

static bool use_symbols(struct file_copy *copy, const struct catalog *catalog,
                        const struct map *in_segments, struct error *error)
{
    bool used = true;
    for (size_t i = 0; used && i < in_segments->slots.count; i++)
        used = !in_segments->slots.at[i].value_plus_one ||
               use_symbol(copy, catalog, in_segments->slots.at[i].key, error);
    for (size_t i = 0; used && i < catalog->classes.count; i++)
        used = use_symbol(copy, catalog, catalog->classes.at[i].name_id, error);
    for (size_t i = 0; used && i < catalog->frames.count; i++)
        used = use_symbol(copy, catalog, catalog->frames.at[i].method_id, error) &&
               use_symbol(copy, catalog, catalog->frames.at[i].signature_id, error) &&
               use_symbol(copy, catalog, catalog->frames.at[i].file_id, error);
    return used;
}

/* `*dump` counts from 1; 0 stands for the last, and becomes its number. */
static bool copy_dump(struct file_copy *copy, const struct heap *heap, const struct kept *kept,
                      uint32_t *dump, struct error *error)
{
    SCOPED(catalog_free) struct catalog catalog = {0};
    SCOPED(map_free) struct map names = {0};
    if (!catalog_read(&catalog, heap->source, *dump, &copy->work->progress, error))
        return false;
    *dump = catalog.dump;
    copy->dump_count = catalog.dump_count;
    copy->id_size = catalog.id_size;
    for (size_t i = 0; i < catalog.segments.count; i++)
        if (!map_put(&copy->segment_at, catalog.segments.at[i].offset,
                     (uint32_t)copy->segment_ends.count, error) ||
            !array_push(&copy->segment_ends, error, catalog.segments.at[i].end))
            return false;
    return hprof_redact_segments(heap, &catalog, kept, copy->redaction, &names, copy->work,
                                 error) &&
           use_symbols(copy, &catalog, &names, error);
}

struct other_dump {
    struct heap heap;
    struct hprof_state state;
    struct columns columns;
    struct kept kept;
};

static void other_dump_free(struct other_dump *other)
{
    columns_free(&other->columns);
    map_free(&other->heap.names.by_hash);
    kept_free(&other->kept);
}

/* Each dump has classes and ids of its own, so each must be read in order to be copied. */
static bool copy_other_dump(struct file_copy *copy, struct read_options options, uint32_t dump,
                            struct error *error)
{
    SCOPED(other_dump_free)
    struct other_dump other = {.heap = {.source = copy->cursor.source, .reader = &HPROF_READER}};
    other.heap.reader_state = &other.state;
    heap_list_columns(&other.heap, &other.columns);
    HPROF_FORMAT.list_columns(&other.state, &other.columns);
    options.dump = dump;
    return HPROF_FORMAT.read(&other.heap, &options, copy->work, error) &&
           kept_choose(&other.kept, copy->redaction->rules, &other.heap, error) &&
           copy_dump(copy, &other.heap, &other.kept, &dump, error);
}

static bool measure_symbol(struct file_copy *copy, uint64_t *size, struct error *error)
{
    size_t length = MIN(*size - copy->id_size, LONGEST_SYMBOL);
    if (!cursor_need(&copy->cursor, copy->id_size + length, error))
        return false;
    const uint8_t *bytes = copy->cursor.at;
    uint64_t key = symbol_key(load_id(bytes, copy->id_size), bytes + copy->id_size, length);
    bool used = map_get(&copy->used_symbols, key) != NONE;
    copy->redaction->tallies[used ? KEPT_NAMES : REMOVED_SYMBOLS]++;
    *size = copy->id_size + (used ? length : 0);
    return true;
}

/* Cuts `*size` down to the bytes of a whole record's body that are known to hold no data. */
static bool measure_body(struct file_copy *copy, uint8_t tag, uint64_t *size, struct error *error)
{
    uint64_t id_size = copy->id_size;
    uint64_t known = 0;
    if (tag == TOP_STRING)
        return measure_symbol(copy, size, error);
    if (tag == TOP_LOAD_CLASS) {
        known = 8 + 2 * id_size;
    } else if (tag == TOP_UNLOAD_CLASS) {
        known = 4;
    } else if (tag == TOP_FRAME) {
        known = 4 * id_size + 8;
    } else if (tag == TOP_TRACE) {
        if (!cursor_need(&copy->cursor, 12, error))
            return false;
        known = 12 + id_size * load_be32(copy->cursor.at + 8);
    }
    copy->redaction->tallies[REMOVED_RECORDS] += known < *size;
    *size = MIN(*size, known);
    return true;
}

/* Leaves the cursor and the writer at the next record, or at the end of the file. */
static bool copy_top_record(struct file_copy *copy, struct error *error)
{
    struct cursor *cursor = &copy->cursor;
    struct writer *writer = &copy->redaction->writer;
    const uint8_t *header = cursor_take(cursor, RECORD_HEADER_SIZE, error);
    if (!header || !writer_add(writer, header, RECORD_HEADER_SIZE, error))
        return false;
    uint8_t tag = header[0];
    uint64_t size = load_be32(header + 5);
    uint64_t start = cursor_offset(cursor);
    uint32_t segment = map_get(&copy->segment_at, start);
    if (segment != NONE) {
        uint64_t end = copy->segment_ends.at[segment];
        return cursor_skip(cursor, end - start, error) && writer_seek(writer, end, error);
    }
    if (size > cursor->limit - start)
        return cursor_skip(cursor, cursor->limit - start, error) &&
               hprof_end_cut_record(writer, cursor->limit, error);
    uint64_t known = size;
    if (!measure_body(copy, tag, &known, error))
        return false;
    const uint8_t *body = cursor_take(cursor, known, error);
    return body && writer_add(writer, body, known, error) &&
           cursor_skip(cursor, size - known, error) &&
           writer_add_zeros(writer, size - known, error);
}

bool hprof_redact(const struct heap *heap, const struct read_options *options,
                  struct redaction *redaction, struct work *work, struct error *error)
{
    SCOPED(file_copy_free) struct file_copy copy = {.redaction = redaction, .work = work};
    cursor_init(&copy.cursor, heap->source);
    uint32_t opened = options->dump;
    if (!copy_dump(&copy, heap, &redaction->kept, &opened, error))
        return false;
    for (uint32_t dump = 1; dump <= copy.dump_count; dump++)
        if (dump != opened && !copy_other_dump(&copy, *options, dump, error))
            return false;

    progress_begin(&work->progress, "writing names", 0);
    const uint8_t *header = cursor_take(&copy.cursor, FILE_HEADER_SIZE, error);
    if (!header || !writer_add(&redaction->writer, header, FILE_HEADER_SIZE, error))
        return false;
    while (heap->source->size - cursor_offset(&copy.cursor) >= RECORD_HEADER_SIZE)
        if (!copy_top_record(&copy, error))
            return false;
    return hprof_end_cut_record(&redaction->writer, heap->source->size, error) &&
           hprof_redact_companion(heap, redaction, work, error);
}

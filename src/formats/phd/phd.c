/* PHD, OpenJ9's portable heap dump. It has objects, classes and references, but no roots, field
 * names or values. Classes may follow their instances, so reading takes three passes. */
#include "formats/phd/phd.h"

#include "base/quantity.h"
#include "formats/phd/javacore.h"
#include "formats/phd/reading.h"
#include "heap/rooting.h"

#include <inttypes.h>

/* One zero byte is no sign of anything. */
#define SHORTEST_SIGN 3

static bool recognises(const uint8_t *head, size_t size)
{
    return size >= SHORTEST_SIGN && memcmp(head, PHD_MAGIC, MIN(size, PHD_MAGIC_SIZE)) == 0;
}

/* A whole dump ends with a tag that is neither zero nor text. In a cut one, text may be a name. */
static bool find_end(const struct source *source, uint64_t *end, struct error *error)
{
    uint8_t last = 0;
    if (!source_find_tail(source, TAIL_TEXT, end, error) ||
        (*end && !source_read(source, *end - 1, &last, 1, error)) ||
        (last != PHD_END_TAG && !source_find_tail(source, TAIL_LINES, end, error)))
        return false;
    if (source->size - *end < SHORTEST_DOUBTFUL_END || *end < PHD_MAGIC_SIZE)
        *end = source->size;
    return true;
}

static void list_columns(void *context, struct columns *columns)
{
    struct phd_state *state = context;
    columns_add_scalars(columns, &state->encoding);
    columns_add_scalars(columns, &state->boot_loader);
    id_map_list_columns(&state->ids, columns);
    columns_add(columns, &state->checkpoints);
    columns_add(columns, &state->type_by_address.slots);
    columns_add(columns, &state->classes);
    columns_add(columns, &state->definitions);
    columns_add(columns, &state->has_referent);
}

static void reading_free(struct phd_reading *reading)
{
    builder_free(&reading->builder);
    cursor_free(&reading->cursor);
    array_free(&reading->facts);
}

static bool describe(const struct phd_reading *reading, const char *jvm_version,
                     struct error *error)
{
    struct heap *heap = reading->heap;
    const struct phd_encoding *encoding = &reading->state->encoding;
    SCOPED_TEXT struct text layout = {0};
    SCOPED_TEXT struct text javacore = {0}; /* a copy, as interning may move the names */
    text_add(&javacore, heap_name(heap, reading->javacore));
    if (encoding->version >= 6)
        text_add(&layout, "sizes as the dump gives them");
    else
        text_printf(&layout,
                    "instance sizes as the dump gives them; %u-byte array headers and %u-byte "
                    "references, inferred from addresses",
                    reading->array_header, reading->reference_size);
    return text_check(&layout, error) && text_check(&javacore, error) &&
           names_intern(&heap->names, text_string(&layout), &heap->totals.layout, error) &&
           heap_printf_name(heap, &heap->totals.description, error, "OpenJ9 PHD %u, %u-bit",
                            encoding->version, encoding->word_size * 8) &&
           heap_add_fact(heap, "format_version", encoding->version == 5 ? "5" : "6", 0, error) &&
           heap_add_fact(heap, "id_size", NULL, encoding->word_size, error) &&
           (!*jvm_version || heap_add_fact(heap, "jvm", jvm_version, 0, error)) &&
           (!reading->javacore ||
            heap_add_fact(heap, "javacore", text_string(&javacore), 0, error));
}

static bool warn_of_damage(const struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    uint32_t duplicates = reading->state->ids.totals.duplicates;
    /* Text or zeros that were too short for `find_end` to be sure of are still there. */
    uint64_t tail = 0;
    if (!source_find_tail(heap->source, TAIL_TEXT, &tail, error))
        return false;
    uint64_t unread = heap->totals.truncated || tail <= reading->end_offset + 1
                          ? 0
                          : heap->source->size - reading->end_offset - 1;
    return (!duplicates || heap_warn(heap, error, "%s object%s had an earlier object's address",
                                     readable_count(duplicates).text, plural(duplicates))) &&
           (!unread ||
            heap_warn(heap, error, "the dump ends at offset %" PRIu64 "; %s after it was ignored",
                      reading->end_offset, readable_size(unread).text)) &&
           (!heap->totals.truncated ||
            heap_warn(heap, error,
                      "the dump is cut short: its last whole record ends at offset %" PRIu64
                      ", and %s references lead to objects that were lost",
                      reading->end_offset,
                      readable_count(heap->totals.dangling_references).text)) &&
           (!reading->lost_classes ||
            heap_warn(heap, error,
                      "%s of the classes in use had no record; they are named by address, and "
                      "their instances' sizes are estimated from addresses",
                      readable_count(reading->lost_classes).text));
}

static bool warn_of_inference(const struct phd_reading *reading, uint32_t inferred,
                              struct error *error)
{
    struct heap *heap = reading->heap;
    uint64_t counts[ROOT_CATEGORY_COUNT] = {0};
    for (size_t i = 0; i < heap->roots.count; i++)
        counts[heap->roots.at[i].category]++;
    SCOPED_TEXT struct text text = {0};
    text_printf(&text, "a PHD has no roots or field names, so roots were inferred %s%s: ",
                reading->javacore ? "with the help of " : "without a javacore",
                heap_name(heap, reading->javacore));
    text_printf(&text, "%s boot class%s", readable_count(counts[ROOT_CLASS]).text,
                counts[ROOT_CLASS] == 1 ? "" : "es");
    if (counts[ROOT_THREAD])
        text_printf(&text, ", %s thread%s", readable_count(counts[ROOT_THREAD]).text,
                    plural(counts[ROOT_THREAD]));
    text_printf(&text, " and %s object%s that nothing else holds; garbage counts as live",
                readable_count(inferred).text, plural(inferred));
    if (heap->weak_edges.count)
        text_add(&text, ", and weak references were told by their position");
    return text_check(&text, error) && heap_warn(heap, error, "%s", text_string(&text));
}

static bool read_phd(struct heap *heap, const struct read_options *options, struct work *work,
                     struct error *error)
{
    SCOPED(reading_free)
    struct phd_reading reading = {.heap = heap,
                                  .state = heap->reader_state,
                                  .options = options,
                                  .work = work,
                                  .builder.heap = heap};
    SCOPED_TEXT struct text jvm_version = {0};
    cursor_init(&reading.cursor, heap->source);
    reading.decoder = (struct phd_decoder){.cursor = &reading.cursor, .error = error};
    if (!phd_read_header(&reading.decoder, &jvm_version))
        return false;
    reading.state->encoding = reading.decoder.encoding;

    uint32_t inferred = 0;
    return phd_scan(&reading, error) && phd_link_classes(&reading, error) &&
           phd_find_shapes(&reading, error) && phd_find_roots(&reading, error) &&
           phd_read_edges(&reading, error) && heap_add_root_nodes(heap, true, &inferred, error) &&
           describe(&reading, text_string(&jvm_version), error) &&
           warn_of_damage(&reading, error) && warn_of_inference(&reading, inferred, error);
}

static bool find_last_record_end(const struct heap *heap, struct cursor *cursor, uint64_t *end,
                                 struct error *error)
{
    SCOPED_TEXT struct text jvm_version = {0};
    struct phd_decoder decoder = {.cursor = cursor, .error = error};
    struct phd_record record = {.kind = PHD_INSTANCE};
    cursor_seek(cursor, 0, heap->source->size);
    if (!phd_read_header(&decoder, &jvm_version))
        return false;
    while (record.kind != PHD_END && phd_begin_record(&decoder, &record) &&
           phd_end_record(&decoder, &record))
        continue;
    *end = decoder.place.offset;
    return record.kind == PHD_END || heap->totals.truncated;
}

/* The records hold no text or values, so they are copied as they are, without whatever follows
 * them. It is the javacore that has data. */
static bool redact_phd(const struct heap *heap, const struct read_options *options,
                       struct redaction *redaction, struct work *work, struct error *error)
{
    (void)options;
    SCOPED(cursor_free) struct cursor cursor;
    uint64_t end = 0;
    cursor_init(&cursor, heap->source);
    progress_begin(&work->progress, "writing the copy", 0);
    if (!find_last_record_end(heap, &cursor, &end, error))
        return false;
    for (cursor_seek(&cursor, 0, end); !cursor_at_limit(&cursor);) {
        size_t size = MIN(end - cursor_offset(&cursor), MIB);
        const uint8_t *bytes = cursor_take(&cursor, size, error);
        if (!bytes || !writer_add(&redaction->writer, bytes, size, error))
            return false;
    }
    redaction->tallies[KEPT_NAMES] += heap->types.count;
    struct neighbour file = {0};
    return !heap_has_fact(heap, "javacore") || !javacore_find(heap->source, &file) ||
           javacore_redact(&file, redaction, error);
}

const struct format PHD_FORMAT = {
    .name = "phd",
    .title = "PHD",
    .language = "java",
    .recognises = recognises,
    .find_end = find_end,
    .takes = READ_REFERENCES,
    .companion_fingerprint = javacore_fingerprint,
    .may_be_companion = is_javacore_name,
    .state_size = sizeof(struct phd_state),
    .list_columns = list_columns,
    .reader = &PHD_READER,
    .read = read_phd,
    .redact = redact_phd,
};

/* The first pass, which alone meets a cut or a bad record: later ones read only what it passed. */
#include "formats/phd/reading.h"

#include "base/unicode.h"
#include "formats/jvm/class_names.h"

#include <inttypes.h>

#define SMALLEST_ARRAY_HEADER 8
#define LARGEST_ARRAY_HEADER 32

struct scanner {
    struct phd_reading *reading;
    id_runs runs;
    struct id_collector ids;
    struct text written_name;
    struct text name;
    struct phd_record previous;
    uint64_t array_header;
};

static void scanner_free(struct scanner *scanner)
{
    array_free(&scanner->runs);
    text_free(&scanner->written_name);
    text_free(&scanner->name);
}

/* An array fits in the room before the next object, and some array fills that room exactly. */
static void measure_previous(struct scanner *scanner, uint64_t next_address)
{
    const struct phd_record *array = &scanner->previous;
    if (next_address <= array->address)
        return;
    uint64_t room = next_address - array->address;
    if (array->kind == PHD_PRIMITIVE_ARRAY) {
        uint64_t data = array->length * phd_primitive_size(array->primitive);
        if (room >= data + SMALLEST_ARRAY_HEADER)
            scanner->array_header = MIN(scanner->array_header, (room - data) / 4 * 4);
    } else if (array->kind == PHD_OBJECT_ARRAY && room >= array->length * 4 &&
               room < array->length * 8) {
        scanner->reading->reference_size = 4;
    }
}

static bool read_record(struct scanner *scanner, struct phd_record *record,
                        uint64_t *first_reference)
{
    struct phd_decoder *decoder = &scanner->reading->decoder;
    if (!phd_begin_record(decoder, record))
        return false;
    if (record->kind == PHD_CLASS) {
        text_clear(&scanner->written_name);
        text_add_modified_utf8(&scanner->written_name, record->name, record->name_length);
        phd_next_reference(decoder, record, first_reference);
    }
    return phd_end_record(decoder, record);
}

static bool add_class(struct scanner *scanner, const struct phd_record *record,
                      uint64_t first_reference, struct error *error)
{
    struct phd_reading *reading = scanner->reading;
    struct heap *heap = reading->heap;
    struct map *by_address = &reading->state->type_by_address;
    struct phd_class_facts facts = {.offset = reading->end_offset,
                                    .super_address = record->class_address,
                                    .first_reference = first_reference,
                                    .instance_size = record->size};
    text_clear(&scanner->name);
    java_add_source_name(&scanner->name, text_string(&scanner->written_name));
    if (!scanner->name.chars.count)
        text_printf(&scanner->name, "(unnamed class 0x%" PRIx64 ")", record->address);
    uint32_t name = 0;
    return text_check(&scanner->written_name, error) && text_check(&scanner->name, error) &&
           names_intern(&heap->names, text_string(&scanner->name), &name, error) &&
           (map_get(by_address, record->address) != NONE ||
            map_put(by_address, record->address, (uint32_t)heap->types.count, error)) &&
           phd_add_type(reading, name, heap->totals.object_count, facts, error);
}

static bool scan_records(struct scanner *scanner, struct error *error)
{
    struct phd_reading *reading = scanner->reading;
    struct heap_totals *totals = &reading->heap->totals;
    for (;; totals->object_count++) {
        struct phd_record record;
        uint64_t first_reference = 0;
        reading->end_offset = reading->decoder.place.offset;
        phd_show_progress(reading, totals->object_count, reading->end_offset);
        if (totals->object_count % PHD_CHECKPOINT_INTERVAL == 0 &&
            !array_push(&reading->state->checkpoints, error, reading->decoder.place))
            return false;
        if (!read_record(scanner, &record, &first_reference)) {
            /* A few zeros at the end are not trimmed, since a record may end with them. */
            uint64_t zeros = UINT64_MAX;
            totals->truncated =
                reading->cursor.overran ||
                (source_find_tail(reading->heap->source, TAIL_ZEROS, &zeros, error) &&
                 zeros <= reading->end_offset);
            reading->decoder.failed = false;
            return totals->truncated;
        }
        if (record.kind == PHD_END)
            return true;
        if (totals->object_count == MAX_NODES - 1)
            return fail(error, "%s: more than %u objects, which is the limit",
                        reading->heap->source->name, MAX_NODES);
        if (!id_collector_add(&scanner->ids, record.address, error) ||
            (record.kind == PHD_CLASS && !add_class(scanner, &record, first_reference, error)))
            return false;
        measure_previous(scanner, record.address);
        scanner->previous = record;
    }
}

bool phd_scan(struct phd_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    uint32_t word_size = reading->state->encoding.word_size;
    SCOPED(scanner_free) struct scanner scanner = {.reading = reading, .array_header = UINT64_MAX};
    scanner.ids.runs = &scanner.runs;
    reading->reference_size = word_size;
    progress_begin(&reading->work->progress, "finding objects", heap->source->size);
    if (!scan_records(&scanner, error) || !id_collector_flush(&scanner.ids, error))
        return false;
    if (!heap->totals.object_count)
        return fail(error, "%s: the dump %s at offset %" PRIu64 " with no object in it",
                    heap->source->name, heap->totals.truncated ? "is cut short" : "ends",
                    reading->end_offset);
    reading->array_header = scanner.array_header <= LARGEST_ARRAY_HEADER
                                ? (uint32_t)scanner.array_header
                                : 2 * reading->reference_size;
    struct id_run_range range = {scanner.runs.at, array_end(&scanner.runs)};
    return heap_expect(heap->totals.object_count, 2 * (uint64_t)heap->totals.object_count, error) &&
           id_map_build(&reading->state->ids, &range, 1, heap->totals.object_count, error);
}

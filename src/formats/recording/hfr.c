/* A snapshot in a recording, as a heap. Objects may refer to later ones, so it takes two passes. */
#include "formats/recording/hfr.h"

#include "base/quantity.h"
#include "formats/hprof/companion_layout.h"
#include "formats/recording/reading.h"
#include "formats/recording/recorded.h"
#include "heap/rooting.h"

#include <string.h>

/* PNG has the same first byte. */
#define SHORTEST_SIGN 2

static bool recognises(const uint8_t *head, size_t size)
{
    return size >= SHORTEST_SIGN && memcmp(head, HFR_MAGIC, MIN(size, HFR_MAGIC_SIZE)) == 0;
}

static void list_columns(void *context, struct columns *columns)
{
    struct hfr_state *state = context;
    columns_add_scalars(columns, &state->all_references);
    columns_add_scalars(columns, &state->snapshot_number);
    id_map_list_columns(&state->ids, columns);
    columns_add(columns, &state->parts);
    columns_add_packed(columns, &state->offsets);
    columns_add(columns, &state->names);
    columns_add(columns, &state->roles);
    columns_add(columns, &state->has_details);
    columns_add(columns, &state->details);
    columns_add(columns, &state->is_whole_string);
}

static void reading_free(struct hfr_reading *reading)
{
    array_free(&reading->batches);
    array_free(&reading->class_ids);
    array_free(&reading->threads);
    array_free(&reading->roots);
    array_free(&reading->samples);
    array_free(&reading->sample_sites);
    builder_free(&reading->builder);
}

/* From 1: the last that is whole, or else the last. 0 if there is none. */
static size_t usual_snapshot(const struct recording *recording)
{
    for (size_t number = recording->snapshots.count; number; number--)
        if (recording->snapshots.at[number - 1].whole)
            return number;
    return recording->snapshots.count;
}

static bool list_parts(struct hfr_reading *reading, const struct stored_snapshot *snapshot)
{
    reading->chunks = snapshot->parts.at;
    for (size_t i = 0; i < snapshot->parts.count; i++) {
        struct chunk_place chunk = snapshot->parts.at[i];
        struct hfr_part part = {chunk.offset + sizeof(struct hfr_heap_header),
                                chunk.offset + chunk.size};
        if (!array_push(&reading->state->parts, reading->error, part))
            return false;
    }
    return true;
}

static bool describe(struct heap *heap, const struct recording *recording, size_t number,
                     struct error *error)
{
    const struct recorded_process *process = &recording->process;
    size_t count = recording->snapshots.count;
    SCOPED_TEXT struct text description = {0};
    text_add(&description, RECORDING_TITLE);
    if (count > 1)
        text_printf(&description, ", snapshot %zu of %zu", number, count);
    return text_check(&description, error) &&
           names_intern(&heap->names, text_string(&description), &heap->totals.description,
                        error) &&
           names_intern(&heap->names, number ? "sizes as the runtime gave them" : "",
                        &heap->totals.layout, error) &&
           names_intern(&heap->names, text_string(&process->language), &heap->totals.language,
                        error) &&
           heap_add_fact(heap, "format_version", RECORDING_VERSION, 0, error) &&
           (!process->redacted || heap_add_fact(heap, REDACTED_FACT, NULL, 1, error)) &&
           (!process->runtime.chars.count ||
            heap_add_fact(heap, "runtime", text_string(&process->runtime), 0, error)) &&
           (!process->language.chars.count ||
            heap_add_fact(heap, "language", text_string(&process->language), 0, error));
}

static bool warn_of_damage(const struct hfr_reading *reading, const struct recording *recording,
                           bool passed_over)
{
    struct heap *heap = reading->heap;
    struct error *error = reading->error;
    uint32_t duplicates = reading->state->ids.totals.duplicates;
    uint64_t impossible = reading->impossible_sizes;
    return (!recording->cut || heap_warn(heap, error, RECORDING_IS_CUT, recording->whole_to,
                                         recording->status.length)) &&
           (!heap->totals.truncated ||
            heap_warn(heap, error,
                      "the snapshot has no end, and %s references lead to objects that it lacks",
                      readable_count(heap->totals.dangling_references).text)) &&
           (!passed_over || heap_warn(heap, error,
                                      "the last snapshot has no end, so an earlier one was read; "
                                      "choose with --dump")) &&
           (!duplicates || heap_warn(heap, error, "%s object%s had an earlier object's id",
                                     readable_count(duplicates).text, plural(duplicates))) &&
           (!impossible || heap_warn(heap, error, "%s object%s had an impossible size, taken as 0",
                                     readable_count(impossible).text, plural(impossible)));
}

static bool read_hfr(struct heap *heap, const struct read_options *options, struct work *work,
                     struct error *error)
{
    SCOPED(recording_free) struct recording recording = {0};
    SCOPED(reading_free)
    struct hfr_reading reading = {heap,       heap->reader_state, work,
                                  &recording, .error = error,     .builder.heap = heap};
    if (!recording_open(&recording, heap->source, error))
        return false;
    size_t count = recording.snapshots.count;
    size_t number = options->dump ? options->dump : usual_snapshot(&recording);
    if (number > count)
        return fail(error, "%s: there is no snapshot %zu; the recording holds %zu",
                    heap->source->name, number, count);
    if (number && !list_parts(&reading, &recording.snapshots.at[number - 1]))
        return false;
    reading.state->snapshot_number = (uint32_t)number;
    heap->totals.truncated = number && !recording.snapshots.at[number - 1].whole;
    reading.state->all_references = options->all_references;

    uint32_t inferred = 0;
    return hfr_scan(&reading) && hfr_settle_roots(&reading) && hfr_settle_samples(&reading) &&
           hfr_read_edges(&reading) && heap_add_root_nodes(heap, false, &inferred, error) &&
           describe(heap, &recording, number, error) &&
           warn_of_damage(&reading, &recording, !options->dump && number < count);
}

static bool has_heap(const void *state)
{
    return ((const struct hfr_state *)state)->snapshot_number;
}

static bool holds_dump(const struct source *source, bool *is_dump, struct error *error)
{
    SCOPED(recorded_free) struct recorded recorded = {0};
    if (!recorded_open(&recorded, source, error))
        return false;
    *is_dump = recorded.recording.snapshots.count ||
               recorded_kind(&recorded, COMPANION_DUMP) != UINT64_MAX;
    return true;
}

const struct format HFR_FORMAT = {
    .name = "hfr",
    .title = ".hfr",
    .language = "generic",
    .recognises = recognises,
    .find_end = recording_find_end,
    .grows = true,
    .takes = READ_DUMP | READ_REFERENCES,
    .has_heap = has_heap,
    .is_dump = holds_dump,
    .state_size = sizeof(struct hfr_state),
    .list_columns = list_columns,
    .reader = &HFR_READER,
    .read = read_hfr,
    .redact = hfr_redact,
};

/* HPROF, the JVM's heap dump format. No order of records is assumed, so reading takes two passes:
 * the first finds out which ids exist, and the second turns references into edges. */
#include "formats/hprof/hprof.h"

#include "base/quantity.h"
#include "formats/hprof/companion.h"
#include "formats/hprof/redaction.h"
#include "formats/jvm/mapping.h"
#include "heap/rooting.h"

#include <time.h>

static bool recognises(const uint8_t *head, size_t size)
{
    static const char MAGIC[] = "JAVA PROFILE ";
    size_t after_version = strlen("JAVA PROFILE 1.0.1");
    bool is_text_report = size > after_version && head[after_version] == ',';
    return memcmp(head, MAGIC, MIN(size, strlen(MAGIC))) == 0 && !is_text_report;
}

static void list_columns(void *context, struct columns *columns)
{
    struct hprof_state *state = context;
    columns_add_scalars(columns, &state->id_size);
    id_map_list_columns(&state->ids, columns);
    columns_add(columns, &state->spans);
    columns_add(columns, &state->checkpoints);
    columns_add(columns, &state->classes);
    columns_add(columns, &state->members);
    columns_add(columns, &state->type_of_class_id.slots);
}

static void reading_free(struct reading *reading)
{
    catalog_free(&reading->catalog);
    array_free(&reading->class_records);
    array_free(&reading->root_records);
    array_free(&reading->plans);
    array_free(&reading->reference_offsets);
    array_free(&reading->types_by_depth);
    array_free(&reading->evidence);
    array_free(&reading->shared);
}

static bool describe(const struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    const struct catalog *catalog = &reading->catalog;
    time_t seconds = (time_t)(catalog->time / 1000);
    struct tm utc;
    char written[64] = "";
    if (catalog->time && gmtime_r(&seconds, &utc))
        strftime(written, sizeof written, "%FT%TZ", &utc);

    SCOPED_TEXT struct text description = {0};
    text_printf(&description, "HPROF %s, %u-byte ids", catalog->version, catalog->id_size);
    if (catalog->dump_count > 1)
        text_printf(&description, ", dump %u of %u", catalog->dump, catalog->dump_count);
    if (map_get(&catalog->string_at, NOTE_ORIGIN) != NONE)
        text_add(&description, ", read from ");
    catalog_add_string(catalog, NOTE_ORIGIN, &description);
    return text_check(&description, error) &&
           names_intern(&heap->names, text_string(&description), &heap->totals.description,
                        error) &&
           heap_add_fact(heap, "format_version", catalog->version, 0, error) &&
           (!*written || heap_add_fact(heap, "written", written, 0, error)) &&
           heap_add_fact(heap, "id_size", NULL, catalog->id_size, error) &&
           heap_add_fact(heap, "dump", NULL, catalog->dump, error) &&
           heap_add_fact(heap, "dumps", NULL, catalog->dump_count, error) &&
           heap_add_fact(heap, "root_records", NULL, reading->root_records.count, error);
}

/* The JDK's serviceability agent, in older releases, lists the threads and none of their locals. */
static bool lacks_locals(const struct reading *reading)
{
    const struct heap *heap = reading->heap;
    return !reading->android && heap->threads.count > 1 && !heap->frames.count &&
           !heap->sites.count;
}

static bool warn(const struct reading *reading, uint32_t inferred, struct error *error)
{
    struct heap *heap = reading->heap;
    const struct catalog *catalog = &reading->catalog;
    uint32_t duplicates = reading->state->ids.totals.duplicates;
    if (duplicates && !heap_warn(heap, error, "%s object%s had an earlier object's id",
                                 readable_count(duplicates).text, plural(duplicates)))
        return false;
    if (catalog->truncated &&
        !heap_warn(heap, error,
                   "the dump is cut short after %s: at least %s is missing, and %s references "
                   "lead to objects that were lost",
                   readable_size(heap->source->size).text,
                   readable_size(MAX(catalog->missing_bytes, 1)).text,
                   readable_count(heap->totals.dangling_references).text))
        return false;
    if (!inferred && lacks_locals(reading))
        return heap_warn(heap, error,
                         "the dump has no stacks, as one from jhsdb may not, so what only local "
                         "variables hold counts as garbage; see it with classes --unreachable");
    return !inferred ||
           heap_warn(heap, error,
                     "%s, so %s roots were inferred from what nothing else refers to; garbage "
                     "counts as live",
                     reading->root_records.count ? "some of what held its objects was lost"
                                                 : "the dump has no roots",
                     readable_count(inferred).text);
}

/* What Holdfast noted as it wrote the dump from a JVM's memory. */
static bool warn_of_notes(const struct reading *reading, struct error *error)
{
    SCOPED_TEXT struct text partial = {0};
    SCOPED_TEXT struct text guesses = {0};
    catalog_add_string(&reading->catalog, NOTE_PARTIAL, &partial);
    catalog_add_string(&reading->catalog, NOTE_GUESSES, &guesses);
    reading->heap->totals.truncated |= partial.chars.count > 0;
    return text_check(&partial, error) && text_check(&guesses, error) &&
           (!partial.chars.count ||
            heap_warn(reading->heap, error, "the heap is partial: %s", text_string(&partial))) &&
           (!guesses.chars.count || heap_warn(reading->heap, error, "%s", text_string(&guesses)));
}

static bool apply_mapping(const struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(mapping_free) struct mapping mapping = {0};
    if (!mapping_read(&mapping, reading->options->mapping, error))
        return false;
    bool any_class = false;
    for (size_t type = 0; type < reading->state->classes.count; type++) {
        const struct java_class *class = &reading->state->classes.at[type];
        uint32_t obfuscated = heap->types.at[type].name;
        struct member *members = reading->state->members.at;
        for (uint32_t i = 0; i < class->static_count + class->field_count; i++)
            if (!mapping_rename_field(&mapping, heap, obfuscated,
                                      &members[class->first_member + i].name, error))
                return false;
        if (!mapping_rename_class(&mapping, heap, &heap->types.at[type].name, error))
            return false;
        any_class |= heap->types.at[type].name != obfuscated;
    }
    for (size_t i = 0; i < heap->sites.count; i++)
        if (!mapping_rename_site(&mapping, heap, &heap->sites.at[i], error))
            return false;
    return any_class ||
           heap_warn(heap, error,
                     "the mapping renames none of this dump's classes; is it from another build?");
}

static bool read_hprof(struct heap *heap, const struct read_options *options, struct work *work,
                       struct error *error)
{
    SCOPED(reading_free)
    struct reading reading = {
        .heap = heap, .state = heap->reader_state, .options = options, .work = work};
    if (!catalog_read(&reading.catalog, heap->source, options->dump, &work->progress, error))
        return false;
    reading.state->id_size = reading.catalog.id_size;
    reading.android = strcmp(reading.catalog.version, "1.0.3") == 0;
    if (!reading.android && (options->space == SPACE_ZYGOTE || options->space == SPACE_IMAGE))
        return fail(error, "%s: --heap applies only to Android's dumps", heap->source->name);
    heap->totals.truncated = reading.catalog.truncated;

    uint32_t inferred = 0;
    return hprof_scan(&reading, error) && describe(&reading, error) &&
           hprof_read_classes(&reading, error) && hprof_resolve_roots(&reading, error) &&
           hprof_plan_classes(&reading, error) &&
           (!reading.android || bitset_init(&reading.shared, heap->totals.object_count, error)) &&
           hprof_read_edges(&reading, error) &&
           (reading.android ? hprof_reduce_android_roots(&reading, error) &&
                                  hprof_find_android_sizes(&reading, error)
                            : hprof_find_sizes(&reading, error)) &&
           hprof_apply_companion(&reading, error) &&
           (!options->mapping || apply_mapping(&reading, error)) &&
           heap_add_root_nodes(heap, heap->totals.truncated || !reading.root_records.count,
                               &inferred, error) &&
           warn(&reading, inferred, error) && warn_of_notes(&reading, error);
}

const struct format HPROF_FORMAT = {
    .name = "hprof",
    .title = "HPROF",
    .language = "java",
    .recognises = recognises,
    .find_end = hprof_find_end,
    .takes = READ_DUMP | READ_REFERENCES | READ_SPACE | READ_MAPPING,
    .companion_fingerprint = hprof_companion_fingerprint,
    .may_be_companion = hprof_may_be_companion,
    .state_size = sizeof(struct hprof_state),
    .list_columns = list_columns,
    .reader = &HPROF_READER,
    .read = read_hprof,
    .redact = hprof_redact,
};

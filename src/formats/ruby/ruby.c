/* From the scanned lines to a heap: roots, edges, and what is said about the dump. */
#include "formats/ruby/ruby.h"

#include "base/quantity.h"
#include "base/wrapping.h"
#include "formats/ruby/reading.h"
#include "heap/rooting.h"

#include <inttypes.h>

/* A whole dump lacks a few objects, such as the string that it is written to. It has no mark at its
 * end, so more than this many is what shows a cut between two lines. */
#define MOST_LOST_IN_WHOLE_DUMP 64

#define BATCH 256

/* A dump of what is `since:` a generation has no roots, and begins with an object. */
static bool recognises(const uint8_t *head, size_t size)
{
    struct slice rest = {(const char *)head, (const char *)head + size};
    struct member first;
    struct member second;
    if (!size || *head != '{' || !ruby_next_member(&rest, &first))
        return false;
    if (slice_is(first.key, "type"))
        return slice_is(first.value, "ROOT");
    return slice_is(first.key, "address") && ruby_next_member(&rest, &second) &&
           slice_is(second.key, "type");
}

/* The dump is all text, so what follows it is told by its lines, which begin with no brace. */
static bool find_end(const struct source *source, uint64_t *end, struct error *error)
{
    char tail[LONGEST_STRAY_TEXT];
    if (!source_find_tail(source, TAIL_ZEROS, end, error))
        return false;
    size_t size = MIN(*end, sizeof tail);
    uint64_t start = *end - size;
    if (!source_read(source, start, tail, size, error))
        return false;
    for (size_t at = size; at > 1; at--) {
        if (tail[at - 2] == '\n' && tail[at - 1] == '{')
            break;
        *end = tail[at - 2] == '\n' ? start + at - 1 : *end;
    }
    /* Text that runs on from a line that was cut has lent that line its newline. */
    const char *last = tail + (*end - start);
    if (last - tail > 2 && last[-1] == '\n' && last[last[-2] == '\r' ? -3 : -2] != '}')
        --*end;
    return true;
}

static void list_columns(void *context, struct columns *columns)
{
    struct ruby_state *state = context;
    id_map_list_columns(&state->ids, columns);
    columns_add(columns, &state->addresses);
    columns_add(columns, &state->offsets.low);
    columns_add(columns, &state->offsets.carries);
    columns_add(columns, &state->has_text);
    columns_add(columns, &state->modules);
    columns_add(columns, &state->variables_by_shape.slots);
    columns_add(columns, &state->variables);
}

static void reading_free(struct ruby_reading *reading)
{
    builder_free(&reading->builder);
    array_free(&reading->objects);
    array_free(&reading->references);
    array_free(&reading->modules);
    array_free(&reading->roots);
    array_free(&reading->shapes);
    map_free(&reading->shape_by_id);
}

/* The machine's stack is scanned for anything that looks like an address, so its roots may be
 * stale.
 */
static enum root_category category_of(const char *kind)
{
    return strcmp(kind, "global_tbl") == 0        ? ROOT_GLOBAL
           : strcmp(kind, "machine_context") == 0 ? ROOT_VM_INTERNAL
           : strcmp(kind, "global_list") == 0     ? ROOT_NATIVE_REFERENCE
                                                  : ROOT_OTHER;
}

static bool add_roots(struct ruby_reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    for (size_t i = 0; i < reading->roots.count; i++) {
        struct listed_root listed = reading->roots.at[i];
        struct root root = {NONE, id_map_get(&reading->state->ids, listed.address),
                            .category = category_of(heap_name(heap, listed.kind_name)),
                            .kind_name = listed.kind_name};
        heap->totals.dangling_references += root.node == NONE;
        if (root.node != NONE && !array_push(&heap->roots, error, root))
            return false;
    }
    heap_number_root(heap);
    return true;
}

/* Turns each address into a node where it lies, and notes what modules refer to. */
static bool resolve_references(struct ruby_reading *reading, bitset *in_modules,
                               struct error *error)
{
    uint64_t *references = reading->references.at;
    if (!bitset_init(in_modules, reading->objects.count, error))
        return false;
    for (size_t first = 0; first < reading->references.count; first += BATCH) {
        uint32_t nodes[BATCH];
        size_t count = MIN(reading->references.count - first, BATCH);
        reading->heap->totals.dangling_references +=
            id_map_get_all(&reading->state->ids, references + first, count, nodes);
        for (size_t i = 0; i < count; i++)
            references[first + i] = nodes[i];
    }
    size_t next = 0;
    for (size_t node = 0; node < reading->objects.count; node++) {
        const struct listed_object *object = &reading->objects.at[node];
        bool is_module = object->kind == RUBY_CLASS || object->kind == RUBY_MODULE;
        for (size_t i = next; is_module && i < next + object->references; i++)
            if (references[i] != NONE)
                bitset_add(in_modules, (uint32_t)references[i]);
        next += object->references;
    }
    return true;
}

/* Each piece of code that has read a constant remembers its value. While a module has the value
 * too, that reference counts as weak, or no module would be seen to retain its constants. */
static bool add_edges(struct ruby_reading *reading, bool all_references, struct error *error)
{
    struct heap_builder *builder = &reading->builder;
    SCOPED_ARRAY bitset in_modules = {0};
    uint32_t cache_label = 0;
    size_t next = 0;
    progress_begin(&reading->work->progress, "reading references", 0);
    if (!resolve_references(reading, &in_modules, error) ||
        !names_intern(&reading->heap->names, "constcache", &cache_label, error))
        return false;
    for (size_t node = 0; node < reading->objects.count; node++) {
        const struct listed_object *object = &reading->objects.at[node];
        bool is_cache = object->label == cache_label && !all_references;
        if (!builder_begin_edges(builder, error))
            return false;
        for (size_t i = 0; i <= object->references; i++) {
            uint32_t target = i < object->references
                                  ? (uint32_t)reading->references.at[next++]
                                  : id_map_get(&reading->state->ids, object->class_address);
            bool is_weak = is_cache && target != NONE && bitset_has(&in_modules, target);
            if (!builder_add_edge(builder, target, is_weak ? WEAK : STRONG, error))
                return false;
        }
    }
    return builder_end_edges(builder, error);
}

static bool describe(const struct ruby_reading *reading, uint32_t inferred, struct error *error)
{
    struct heap *heap = reading->heap;
    uint32_t duplicates = reading->state->ids.totals.duplicates;
    if (!names_intern(&heap->names, "Ruby heap dump (ObjectSpace.dump_all)",
                      &heap->totals.description, error) ||
        !names_intern(&heap->names, "sizes as ObjectSpace.memsize_of gives them",
                      &heap->totals.layout, error) ||
        (reading->is_redacted && !heap_add_fact(heap, REDACTED_FACT, NULL, 1, error)) ||
        (duplicates && !heap_warn(heap, error, "%s object%s had an earlier object's address",
                                  readable_count(duplicates).text, plural(duplicates))))
        return false;
    if (!reading->roots.count)
        return heap_warn(heap, error,
                         "the dump has no roots, as when it is taken with `since:`, so roots were "
                         "inferred for %s objects; garbage counts as live",
                         readable_count(inferred).text);
    return !heap->totals.truncated ||
           heap_warn(heap, error,
                     "the dump is cut short at offset %" PRIu64 ": %s references lead to objects "
                     "that it lacks, and roots were inferred for %s objects",
                     reading->whole_to, readable_count(heap->totals.dangling_references).text,
                     readable_count(inferred).text);
}

static bool read_ruby(struct heap *heap, const struct read_options *options, struct work *work,
                      struct error *error)
{
    SCOPED(reading_free)
    struct ruby_reading reading = {heap, heap->reader_state, work, .builder.heap = heap};
    if (!ruby_scan(&reading, error))
        return false;
    if (!heap->totals.object_count)
        return fail_corrupt(heap->source, reading.whole_to, error,
                            "the dump ends before its first object");
    if (!ruby_find_types(&reading, error) || !add_roots(&reading, error) ||
        !add_edges(&reading, options->all_references, error))
        return false;
    heap->totals.truncated =
        reading.whole_to < heap->source->size ||
        (reading.roots.count && heap->totals.dangling_references > MOST_LOST_IN_WHOLE_DUMP);
    uint32_t inferred = 0;
    return heap_add_root_nodes(heap, heap->totals.truncated || !reading.roots.count, &inferred,
                               error) &&
           describe(&reading, inferred, error);
}

const struct format RUBY_FORMAT = {
    .name = "ruby",
    .title = "Ruby's dump_all",
    .language = "ruby",
    .recognises = recognises,
    .find_end = find_end,
    .takes = READ_REFERENCES,
    .state_size = sizeof(struct ruby_state),
    .list_columns = list_columns,
    .reader = &RUBY_READER,
    .read = read_ruby,
    .redact = ruby_redact,
};

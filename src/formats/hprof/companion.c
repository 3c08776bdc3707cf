#include "formats/hprof/companion.h"

#include "formats/hprof/local_names.h"
#include "formats/recording/hfr.h"
#include "heap/elements.h"

#include <stdio.h>

/* The JVM marks the kind of a handle in these bits, and a dump does not. */
#define HANDLE_MARKS ((uint64_t)3)

/* The length of a name without any suffixes of packing and then COMPANION_SUFFIX; 0 if it has none.
 */
static size_t length_of_dump_name(const char *file_name)
{
    size_t length = length_without_packing(file_name);
    size_t suffix = strlen(COMPANION_SUFFIX);
    return length > suffix && starts_with(file_name + length - suffix, COMPANION_SUFFIX)
               ? length - suffix
               : 0;
}

bool hprof_may_be_companion(const char *file_name)
{
    return length_of_dump_name(file_name);
}

static bool find_in_archive(const struct source *dump, struct neighbour *found)
{
    const char *own = source_file_name(dump);
    size_t stem = length_without_packing(own);
    bool any = false;
    for (size_t i = 1; i < dump->members.count; i++) {
        const char *path = dump->members.at[i].name;
        const char *name = file_name_of(path);
        char of[sizeof dump->members.at->name];
        snprintf(of, sizeof of, "%.*s", (int)length_of_dump_name(name), name);
        if (length_without_packing(of) != stem || strncmp(of, own, stem) != 0)
            continue;
        /* Several folders may each have a dump of that name. */
        if (!any || strncmp(path, dump->members.at[0].name, (size_t)(name - path) + stem) == 0)
            source_member_as_neighbour(dump, i, found);
        any = true;
    }
    return any;
}

/* Either file may have been compressed or unpacked since. */
bool hprof_find_companion(const struct source *dump, struct neighbour *found)
{
    const unsigned packings = PACKING_BZIP2 + 1;
    size_t stem = length_without_packing(dump->name);
    if (find_in_archive(dump, found))
        return true;
    for (unsigned i = 0; source_is_file(dump) && i < (packings + 1) * packings; i++) {
        struct stat status;
        unsigned way = i / packings;
        snprintf(found->path, sizeof found->path, "%.*s%s" COMPANION_SUFFIX "%s", (int)stem,
                 dump->name, way ? packing_suffix(way - 1) : dump->name + stem,
                 packing_suffix(i % packings));
        if (stat(found->path, &status) == 0 && S_ISREG(status.st_mode))
            return true;
    }
    return false;
}

uint64_t hprof_companion_fingerprint(const struct source *dump)
{
    struct neighbour file = {0};
    return hprof_find_companion(dump, &file) ? neighbour_fingerprint(&file) : 0;
}

/* The columns of COMPANION_MEMORY. */
static const char *const MEMORY_FACTS[] = {RESIDENT_FACT, ANONYMOUS_FACT, COMMITTED_FACT};

struct made_at {
    uint64_t number; /* a global reference's handle; the bytes that a sample stands for */
    uint64_t object;
    hf_stack stack;
};

struct companion {
    struct reading *reading;
    struct neighbour file;
    struct source source;
    struct recorded recorded;
    struct inspector inspector;

    uint64_t dump_event, local_event, global_event, samples_event, sample_event, memory_event;
    uint64_t memory[COUNT_OF(MEMORY_FACTS)];
    uint64_t command_event;
    uint64_t command; /* a name */
    uint64_t fingerprint;
    uint64_t samples_handle;
    recorded_locals locals;
    ARRAY(struct made_at) globals;
    ARRAY(struct made_at) samples;
    struct map origin_by_stack;
};

static void companion_free(struct companion *companion)
{
    map_free(&companion->origin_by_stack);
    array_free(&companion->samples);
    array_free(&companion->globals);
    array_free(&companion->locals);
    inspector_free(&companion->inspector);
    recorded_free(&companion->recorded);
    source_close(&companion->source);
}

static bool take_event(void *context, struct event *event, struct error *error)
{
    struct companion *companion = context;
    struct recorded_local row = {.order = companion->locals.count};
    uint64_t *values = row.values;
    for (size_t i = 0; i < LOCAL_COLUMNS; i++)
        values[i] = body_number(&event->values);
    if (event->kind == companion->local_event)
        return array_push(&companion->locals, error, row);
    if (event->kind == companion->global_event)
        return array_push(&companion->globals, error,
                          (struct made_at){values[0], values[2], (hf_stack)values[1]});
    if (event->kind == companion->sample_event)
        return array_push(&companion->samples, error,
                          (struct made_at){values[1], 0, (hf_stack)values[0]});
    if (event->kind == companion->samples_event)
        companion->samples_handle = values[0] & ~HANDLE_MARKS;
    if (event->kind == companion->memory_event)
        memcpy(companion->memory, values, sizeof companion->memory);
    if (event->kind == companion->command_event)
        companion->command = values[0];
    if (event->kind == companion->dump_event)
        companion->fingerprint = values[0];
    return true;
}

static bool load(struct companion *companion, const struct source *dump, struct work *work,
                 struct error *error)
{
    struct source *source = &companion->source;
    const struct recorded *recorded = &companion->recorded;
    const char *name = companion->file.path;
    const struct format *format = NULL;
    if (!neighbour_open(source, &companion->file, error) ||
        !source_unpack_to_scratch(source, NULL, work, error))
        return false;
    if (!format_recognise(source, &format, error) || format != &HFR_FORMAT)
        return fail(error, "%s is no recording", name);
    if (!format_trim(format, source, error) || !recorded_open(&companion->recorded, source, error))
        return false;
    if (recorded->recording.cut)
        return fail(error, "%s is cut short; copy it again", name);
    companion->dump_event = recorded_kind(recorded, COMPANION_DUMP);
    companion->local_event = recorded_kind(recorded, COMPANION_LOCAL);
    companion->global_event = recorded_kind(recorded, COMPANION_GLOBAL);
    companion->samples_event = recorded_kind(recorded, COMPANION_SAMPLES);
    companion->sample_event = recorded_kind(recorded, COMPANION_SAMPLE);
    companion->command_event = recorded_kind(recorded, COMPANION_COMMAND);
    companion->memory_event = recorded_kind(recorded, COMPANION_MEMORY);
    return recorded_visit(recorded, take_event, companion, error) &&
           (companion->fingerprint == dump_fingerprint(dump) ||
            fail(error, "%s belongs to another dump; put the right one there, or delete it", name));
}

static bool add_site(struct companion *companion, const struct hf_site *recorded,
                     struct error *error)
{
    struct heap *heap = companion->reading->heap;
    const struct definitions *definitions = &companion->recorded.definitions;
    const struct recorded_method *method = defined_method(definitions, recorded->method);
    struct site site = {.line = MAX(recorded->line, 0),
                        .location_plus_one =
                            recorded->location < 0 ? 0 : (uint32_t)recorded->location + 1};
    return (!method || (names_intern(&heap->names, defined_name(definitions, method->class_name),
                                     &site.class_name, error) &&
                        names_intern(&heap->names, defined_name(definitions, method->name),
                                     &site.method, error) &&
                        names_intern(&heap->names, defined_name(definitions, method->file),
                                     &site.file, error))) &&
           array_push(&heap->stacks, error, (uint32_t)heap->sites.count) &&
           array_push(&heap->sites, error, site);
}

static bool find_origin(struct companion *companion, hf_stack number, uint32_t *row,
                        struct error *error)
{
    struct heap *heap = companion->reading->heap;
    const struct definitions *definitions = &companion->recorded.definitions;
    const struct recorded_stack *stack = defined_stack(definitions, number);
    if ((*row = map_get(&companion->origin_by_stack, number)) != NONE)
        return true;
    struct origin origin = {.first_site = (uint32_t)heap->stacks.count};
    for (; stack && origin.depth < stack->site_count; origin.depth++) {
        const struct hf_site *site = &definitions->sites.at[stack->first_site + origin.depth];
        origin.native_depth +=
            site->location == NATIVE_LOCATION && origin.native_depth == origin.depth;
        if (!add_site(companion, site, error))
            return false;
    }
    *row = (uint32_t)heap->origins.count;
    return array_push(&heap->origins, error, origin) &&
           map_put(&companion->origin_by_stack, number, *row, error);
}

static int by_node(const void *left, const void *right)
{
    const struct made_object *a = left;
    const struct made_object *b = right;
    return COMPARE(pair_key(a->node, a->origin), pair_key(b->node, b->origin));
}

static bool add_made(struct companion *companion, made_objects *list, uint32_t node, hf_stack stack,
                     uint64_t number, struct error *error)
{
    struct made_object made = {node, .number = number};
    return node == NONE ||
           (find_origin(companion, stack, &made.origin, error) && array_push(list, error, made));
}

static bool add_samples(struct companion *companion, uint32_t array_node, struct error *error)
{
    struct inspector *inspector = &companion->inspector;
    struct array_info array;
    struct field element;
    if (array_node == NONE || !inspect_array(inspector, array_node, &array))
        return true;
    for (size_t i = 0;
         i < companion->samples.count && inspect_element(inspector, &array, i, &element); i++) {
        const struct made_at *sample = &companion->samples.at[i];
        if (!add_made(companion, &companion->reading->heap->samples,
                      inspect_reference(inspector, element.target, "referent"), sample->stack,
                      sample->number, error))
            return false;
    }
    return true;
}

static bool add_origins(struct companion *companion, struct error *error)
{
    const struct reading *reading = companion->reading;
    SCOPED(map_free) struct map node_by_handle = {0};
    for (size_t i = 0; i < reading->root_records.count; i++) {
        const struct root_record *root = &reading->root_records.at[i];
        uint32_t node = root->handle ? id_map_get(&reading->state->ids, root->id) : NONE;
        if (node != NONE && !map_put(&node_by_handle, root->handle, node, error))
            return false;
    }
    for (size_t i = 0; i < companion->globals.count; i++) {
        const struct made_at *global = &companion->globals.at[i];
        if (!add_made(companion, &reading->heap->pinned,
                      map_get(&node_by_handle, global->number & ~HANDLE_MARKS), global->stack,
                      global->object, error))
            return false;
    }
    if (!add_samples(companion, map_get(&node_by_handle, companion->samples_handle), error))
        return false;
    array_sort(&reading->heap->pinned, by_node);
    array_sort(&reading->heap->samples, by_node);
    return true;
}

bool hprof_apply_companion(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(companion_free) struct companion companion = {.reading = reading};
    struct error trouble;
    inspector_init(&companion.inspector, heap);
    if (!hprof_find_companion(heap->source, &companion.file))
        return true;
    if (!load(&companion, heap->source, reading->work, &trouble))
        return error_is_memory(&trouble)
                   ? fail_memory(error)
                   : heap_warn(heap, error, "the file beside the dump was refused: %s",
                               trouble.message);
    for (size_t i = 0; i < COUNT_OF(MEMORY_FACTS); i++)
        if (companion.memory[i] &&
            !heap_add_fact(heap, MEMORY_FACTS[i], NULL, companion.memory[i], error))
            return false;
    const char *command = defined_name(&companion.recorded.definitions, companion.command);
    if (*command && !heap_add_fact(heap, "command_line", command, 0, error))
        return false;
    return hprof_name_locals(reading, &companion.inspector, &companion.recorded.definitions,
                             &companion.locals, error) &&
           add_origins(&companion, error) && inspector_check(&companion.inspector, error);
}

bool hprof_redact_companion(const struct heap *heap, struct redaction *redaction, struct work *work,
                            struct error *error)
{
    SCOPED(companion_free) struct companion companion = {0};
    struct error trouble;
    if (!hprof_find_companion(heap->source, &companion.file))
        return true;
    /* The heap has a warning for one that was refused. */
    if (!load(&companion, heap->source, work, &trouble))
        return !error_is_memory(&trouble) || fail_memory(error);
    struct writer *writer = redaction->begin_companion(redaction, COMPANION_SUFFIX);
    return writer && hfr_write_redacted(&companion.source, redaction, writer, error);
}

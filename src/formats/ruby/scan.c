/* The one pass over the file. A task owns the lines that begin in its stretch. It parses them by
 * itself, and then waits its turn to append what it found, so that nodes are in file order. */
#include "base/parallel.h"
#include "formats/ruby/reading.h"

#define TASK_BYTES (256 * KIB)
#define LONGEST_NAME 1024

/* No address space is larger, and sums of sizes below it cannot overflow. */
#define LARGEST_HEAP ((uint64_t)1 << 48)

struct parsed_line {
    struct ruby_line line;
    uint64_t address;
    struct listed_object object;
};

struct scan_worker {
    struct cursor cursor; /* its window holds the task's lines until they are appended */
    ARRAY(struct parsed_line) lines;
    u64_array references;
    uint64_t whole_to;
};

struct ruby_scan {
    struct ruby_reading *reading;
    struct scan_worker workers[MAX_THREADS];
    struct turns turns;
    id_runs runs;
    struct id_collector ids;
    struct text text;
    uint64_t total_bytes;
    bool has_failed; /* an earlier task has, so nothing more is appended */
};

static void scan_free(struct ruby_scan *scan)
{
    for (size_t i = 0; i < MAX_THREADS; i++) {
        cursor_free(&scan->workers[i].cursor);
        array_free(&scan->workers[i].lines);
        array_free(&scan->workers[i].references);
    }
    array_free(&scan->runs);
    text_free(&scan->text);
}

static bool parse_references(struct scan_worker *worker, struct parsed_line *parsed,
                             struct error *error)
{
    struct slice list = parsed->line.values[KEY_REFERENCES];
    for (uint64_t address = 0;
         parsed->object.references < NONE && ruby_next_address(&list, &address);
         parsed->object.references++)
        if (!array_push(&worker->references, error, address))
            return false;
    return list.at == list.end ||
           ruby_fail_at(worker->cursor.source, &parsed->line, list.at, "an address", error);
}

static bool parse_line(struct scan_worker *worker, struct slice text, uint64_t offset,
                       struct error *error)
{
    const struct source *source = worker->cursor.source;
    if (!array_reserve(&worker->lines, worker->lines.count + 1, error))
        return false;
    struct parsed_line *parsed = &worker->lines.at[worker->lines.count++];
    const struct ruby_line *line = &parsed->line;
    const struct slice *values = line->values;
    if (!ruby_parse_line(source, text, offset, &parsed->line, error))
        return false;
    struct listed_object *object = &parsed->object;
    *object = (struct listed_object){.shape = NONE, .kind = (uint8_t)line->kind};
    if (!ruby_address(values[KEY_ADDRESS], &parsed->address) ||
        (!parsed->address && line->kind != RUBY_ROOT))
        return ruby_fail_at(source, line, text.at, "a line with an address", error);
    if (!ruby_address(values[KEY_CLASS], &object->class_address))
        return ruby_fail_at(source, line, values[KEY_CLASS].at, "an address", error);
    if (!ruby_number(values[KEY_MEMSIZE], &object->size))
        return ruby_fail_at(source, line, values[KEY_MEMSIZE].at, "a size", error);
    uint64_t shape = 0;
    if ((line->kind == RUBY_OBJECT || line->kind == RUBY_IMEMO) && values[KEY_SHAPE_ID].at &&
        ruby_number(values[KEY_SHAPE_ID], &shape))
        object->shape = (uint32_t)MIN(shape, NONE);
    return parse_references(worker, parsed, error);
}

static bool parse_stretch(struct scan_worker *worker, uint64_t begin, struct error *error)
{
    struct cursor *cursor = &worker->cursor;
    uint64_t end = MIN(begin + TASK_BYTES, cursor->source->size);
    worker->lines.count = worker->references.count = worker->whole_to = 0;
    if (begin) {
        cursor_seek(cursor, begin - 1, cursor->source->size);
        if (!cursor_need(cursor, end - begin, error))
            return false;
        const uint8_t *newline = memchr(cursor->at, '\n', end - begin);
        if (!newline)
            return true;
        cursor->at = newline + 1;
        begin = cursor_offset(cursor);
    }
    size_t size = 0;
    if (!ruby_need_line(cursor, end - begin - 1, &size, error))
        return false;
    const char *first = (const char *)cursor->at;
    for (const char *at = first, *stop = first + size; at < stop;) {
        const char *newline = memchr(at, '\n', (size_t)(stop - at));
        struct slice text = {at, newline ? newline + 1 : stop};
        at = text.end;
        if (!ruby_trim_line(cursor->source, &text))
            break;
        if (text.at < text.end &&
            !parse_line(worker, text, begin + (uint64_t)(text.at - first), error))
            return false;
        worker->whole_to = begin + (uint64_t)(at - first);
    }
    return true;
}

static bool intern(struct ruby_scan *scan, struct slice value, uint32_t *name, struct error *error)
{
    *name = 0;
    if (!value.at)
        return true;
    text_clear(&scan->text);
    ruby_add_string(value, LONGEST_NAME, &scan->text);
    return text_check(&scan->text, error) &&
           names_intern(&scan->reading->heap->names, text_string(&scan->text), name, error);
}

static bool add_roots(struct ruby_scan *scan, const struct parsed_line *parsed,
                      const uint64_t *references, struct error *error)
{
    uint32_t name = 0;
    if (!intern(scan, parsed->line.values[KEY_ROOT], &name, error))
        return false;
    for (uint32_t i = 0; i < parsed->object.references; i++)
        if (!array_push(&scan->reading->roots, error, (struct listed_root){references[i], name}))
            return false;
    return true;
}

static bool add_shape(struct ruby_scan *scan, const struct slice *values, struct error *error)
{
    struct ruby_reading *reading = scan->reading;
    struct listed_shape shape = {.parent = NONE};
    uint64_t id = 0;
    uint64_t parent = 0;
    if (!ruby_number(values[KEY_ID], &id))
        return true;
    if (values[KEY_PARENT_ID].at && ruby_number(values[KEY_PARENT_ID], &parent))
        shape.parent = (uint32_t)MIN(parent, NONE);
    return intern(scan, values[KEY_EDGE_NAME], &shape.name, error) &&
           map_put(&reading->shape_by_id, id, (uint32_t)reading->shapes.count, error) &&
           array_push(&reading->shapes, error, shape);
}

/* Before Ruby 3.1 the superclass is not given, but it is the first that the collector marks. */
static bool add_module(struct ruby_scan *scan, const struct parsed_line *parsed, uint32_t node,
                       const uint64_t *references, struct error *error)
{
    const struct slice *values = parsed->line.values;
    struct ruby_module module = {node, .super = NONE, .type = NONE};
    struct listed_module listed = {.is_singleton = values[KEY_SINGLETON].at != NULL};
    if (!ruby_address(values[KEY_SUPERCLASS], &listed.super_address))
        return ruby_fail_at(scan->reading->heap->source, &parsed->line, values[KEY_SUPERCLASS].at,
                            "an address", error);
    if (!listed.super_address && parsed->object.references && parsed->line.kind != RUBY_MODULE)
        listed.super_address = references[0];
    return intern(scan, values[KEY_NAME], &module.name, error) &&
           array_push(&scan->reading->state->modules, error, module) &&
           array_push(&scan->reading->modules, error, listed);
}

/* With trace_object_allocations on, every object is a sample of itself, with a stack of one frame.
 * Origins and sites then have the same numbers. */
static bool add_origin(struct ruby_scan *scan, const struct parsed_line *parsed, uint32_t node,
                       struct error *error)
{
    struct heap *heap = scan->reading->heap;
    const struct slice *values = parsed->line.values;
    struct site site = {0};
    uint64_t line = 0;
    uint32_t index = 0;
    ruby_number(values[KEY_LINE], &line);
    site.line = line <= INT32_MAX ? (int32_t)line : 0;
    return intern(scan, values[KEY_FILE], &site.file, error) &&
           intern(scan, values[KEY_METHOD], &site.method, error) &&
           builder_find_site(&scan->reading->builder, site, &index, error) &&
           (index < heap->origins.count ||
            (array_push(&heap->stacks, error, index) &&
             array_push(&heap->origins, error, (struct origin){index, 1, 0}))) &&
           array_push(&heap->samples, error,
                      (struct made_object){node, index, parsed->object.size});
}

static bool add_object(struct ruby_scan *scan, struct parsed_line *parsed,
                       const uint64_t *references, struct error *error)
{
    struct ruby_reading *reading = scan->reading;
    struct ruby_state *state = reading->state;
    const struct source *source = reading->heap->source;
    const struct slice *values = parsed->line.values;
    enum ruby_kind kind = parsed->line.kind;
    uint32_t node = reading->heap->totals.object_count++;
    if (node == MAX_NODES - 1)
        return fail(error, "%s: more than %u objects, which is the limit", source->name, node);
    if (parsed->object.size > LARGEST_HEAP - scan->total_bytes)
        return ruby_fail_at(source, &parsed->line, values[KEY_MEMSIZE].at, "a possible size",
                            error);
    scan->total_bytes += parsed->object.size;
    if (node % 32 == 0 && !array_resize(&state->has_text, node / 32 + 1, error))
        return false;
    if ((kind == RUBY_STRING || kind == RUBY_SYMBOL) &&
        (values[KEY_VALUE].at || slice_is(values[KEY_BYTESIZE], "0")))
        bitset_add(&state->has_text, node);
    bool is_module = kind == RUBY_CLASS || kind == RUBY_MODULE || kind == RUBY_ICLASS;
    return intern(scan, values[kind == RUBY_IMEMO ? KEY_IMEMO_TYPE : KEY_STRUCT],
                  &parsed->object.label, error) &&
           (!is_module || add_module(scan, parsed, node, references, error)) &&
           (!values[KEY_FILE].at || add_origin(scan, parsed, node, error)) &&
           array_push(&reading->objects, error, parsed->object) &&
           array_append(&reading->references, references, parsed->object.references, error) &&
           array_push(&state->addresses, error, parsed->address) &&
           id_collector_add(&scan->ids, parsed->address, error) &&
           array_push(&state->offsets.low, error, 0) &&
           ascending_set(&state->offsets, node, parsed->line.offset, error);
}

static bool append_lines(struct ruby_scan *scan, const struct scan_worker *worker,
                         struct error *error)
{
    const uint64_t *references = worker->references.at;
    for (size_t i = 0; i < worker->lines.count; i++) {
        struct parsed_line *parsed = &worker->lines.at[i];
        enum ruby_kind kind = parsed->line.kind;
        scan->reading->is_redacted |= parsed->line.values[KEY_REDACTED].at != NULL;
        if (!(kind == RUBY_ROOT ? add_roots(scan, parsed, references, error)
              : kind == RUBY_SHAPE
                  ? add_shape(scan, parsed->line.values, error)
                  : kind == RUBY_FREE_SLOT || add_object(scan, parsed, references, error)))
            return false;
        references += parsed->object.references;
    }
    scan->reading->whole_to = MAX(scan->reading->whole_to, worker->whole_to);
    return true;
}

static bool run_task(void *context, unsigned worker_number, size_t task, struct error *error)
{
    struct ruby_scan *scan = context;
    struct scan_worker *worker = &scan->workers[worker_number];
    bool done = array_reserve(&worker->references, 1, error) &&
                parse_stretch(worker, task * TASK_BYTES, error);
    turn_await(&scan->turns, task);
    done = done && !scan->has_failed && append_lines(scan, worker, error);
    bool is_first_failure = !done && !scan->has_failed;
    scan->has_failed = !done;
    turn_pass(&scan->turns);
    progress_advance(&scan->reading->work->progress, TASK_BYTES);
    return !is_first_failure;
}

bool ruby_scan(struct ruby_reading *reading, struct error *error)
{
    const struct source *source = reading->heap->source;
    SCOPED(scan_free) struct ruby_scan scan = {.reading = reading, .turns = FIRST_TURN};
    scan.ids.runs = &scan.runs;
    for (unsigned i = 0; i < reading->work->threads; i++)
        cursor_init(&scan.workers[i].cursor, source);
    progress_begin(&reading->work->progress, "finding objects", source->size);
    if (!parallel_for(reading->work->threads, (source->size + TASK_BYTES - 1) / TASK_BYTES,
                      run_task, &scan, error) ||
        !id_collector_flush(&scan.ids, error))
        return false;
    struct id_run_range range = {scan.runs.at, array_end(&scan.runs)};
    return id_map_build(&reading->state->ids, &range, 1, reading->heap->totals.object_count, error);
}

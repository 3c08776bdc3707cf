#include "snapshot/snapshot.h"

#include "analysis/dominators/tree.h"
#include "heap/edge_index.h"
#include "heap/packing.h"
#include "snapshot/build_fingerprint.h"

#include <assert.h>
#include <isa-l/crc64.h>
#include <stdio.h>
#include <stdlib.h>

/* Objects, and how many scans of them cost about as much as a reverse index. */
#define QUICKLY_INDEXED 1000000
#define MOST_SCANS 4

#define WORTH_SAVING_MEANWHILE (32 * MIB)
#define TREE_BYTES_A_NODE 9

struct opening {
    struct snapshot *snapshot;
    const struct read_options *read;
    struct work *work;
    uint64_t memory_failures;
};

static bool make_key(struct opening *opening, struct error *error)
{
    const struct source *source = &opening->snapshot->file->source;
    const struct format *format = opening->snapshot->file->format;
    const struct read_options *read = opening->read;
    SCOPED(source_close) struct source mapping = {0};
    if (read->mapping && !format->is_current && !source_open(&mapping, read->mapping, error))
        return false;
    const uint64_t parts[] = {BUILD_FINGERPRINT,
                              source_fingerprint(source),
                              source_fingerprint(&mapping),
                              read->mapping && format->is_current ? hash_string(read->mapping) : 0,
                              format->companion_fingerprint ? format->companion_fingerprint(source)
                                                            : 0,
                              read->dump,
                              read->all_references,
                              read->space};
    opening->snapshot->key = crc64_ecma_refl(0, (const uint8_t *)parts, sizeof parts);
    return true;
}

static bool prepare(struct snapshot *snapshot, struct error *error)
{
    struct heap *heap = &snapshot->heap;
    const struct format *format = snapshot->file->format;
    heap->source = &snapshot->file->source;
    heap->reader = format->reader;
    heap->reader_state = calloc(1, format->state_size);
    if (!heap->reader_state)
        return fail_memory(error);
    columns_add_scalars(&snapshot->columns, &snapshot->file->source.size);
    columns_add_scalars(&snapshot->columns, &snapshot->file->source.copy_size);
    columns_add(&snapshot->columns, &snapshot->file->source.seek_points);
    heap_list_columns(heap, &snapshot->columns);
    format->list_columns(heap->reader_state, &snapshot->columns);
    snapshot->tree_columns = (struct late_columns){snapshot->columns.count, .turns = FIRST_TURN};
    tree_list_columns(&snapshot->tree, &snapshot->columns);
    return true;
}

static bool load_index(struct opening *opening)
{
    struct snapshot *snapshot = opening->snapshot;
    return snapshot->file->caching &&
           cache_load(&snapshot->file->cache, snapshot->key, &snapshot->columns, opening->work,
                      &snapshot->mapping);
}

/* Goes back to where the opening was before an index was loaded, if another file that went into
 * that index has changed. `*loaded` says whether one still is. */
static bool load_current_index(struct opening *opening, bool *loaded, struct error *error)
{
    struct snapshot *snapshot = opening->snapshot;
    struct input_file *file = snapshot->file;
    uint64_t size = file->source.size;
    uint64_t copy_size = file->source.copy_size;
    *loaded = load_index(opening);
    if (!*loaded || !file->format->is_current ||
        file->format->is_current(snapshot->heap.reader_state))
        return true;
    *loaded = false;
    snapshot_close(snapshot);
    *snapshot = (struct snapshot){.file = file, .key = snapshot->key};
    file->source.size = size;
    file->source.copy_size = copy_size;
    return prepare(snapshot, error);
}

static bool verify(const struct snapshot *snapshot, struct error *error)
{
#ifdef NDEBUG
    (void)snapshot, (void)error;
#else
    const char *broken = NULL;
    if (!tree_verify(&snapshot->tree, &snapshot->heap, &broken, error))
        return false;
    if (broken)
        fprintf(stderr, "%s: broken invariant: %s\n", snapshot->file->source.name, broken);
    assert(!broken);
#endif
    return true;
}

static void save(struct snapshot *snapshot, struct work *work)
{
    cache_store(&snapshot->file->cache, snapshot->key, &snapshot->columns, work,
                &snapshot->file->cache_trouble);
}

/* The columns hold still, as they must when they are mapped from an index. One thread is enough,
 * since writes to one file wait for each other. */
static void *save_unwatched(void *snapshot)
{
    save(snapshot, &(struct work){.threads = 1});
    return NULL;
}

void snapshot_finish_saving(struct snapshot *snapshot, struct work *work)
{
    if (!snapshot->is_saving)
        return;
    if (work)
        progress_begin(&work->progress, "saving the index", 0);
    pthread_join(snapshot->saver, NULL);
    snapshot->is_saving = false;
}

/* The heap's own columns are saved while the tree is built, which leaves cores idle. */
static bool build_tree_and_save(struct snapshot *snapshot, struct work *work, struct error *error)
{
    struct late_columns *late = &snapshot->tree_columns;
    if (!heap_check_locality(&snapshot->heap, inputs_memory(), error) ||
        !heap_pack(&snapshot->heap, work, error))
        return false;
    late->likely_size = (uint64_t)graph_node_count(&snapshot->heap.graph) * TREE_BYTES_A_NODE;
    snapshot->columns.late = late;
    snapshot->is_saving = snapshot->file->caching && snapshot->file->saves_meanwhile &&
                          work->threads > 1 &&
                          index_file_size(&snapshot->columns) >= WORTH_SAVING_MEANWHILE &&
                          thread_start(&snapshot->saver, save_unwatched, snapshot);
    if (!snapshot->is_saving)
        snapshot->columns.late = NULL;
    late->are_made =
        tree_build(&snapshot->tree, &snapshot->heap, work, error) && verify(snapshot, error);
    turn_pass(&late->turns);
    if (late->are_made && snapshot->file->caching && !snapshot->is_saving)
        save(snapshot, work);
    return late->are_made;
}

static bool build_index(struct opening *opening, struct error *error)
{
    struct snapshot *snapshot = opening->snapshot;
    struct heap *heap = &snapshot->heap;
    bool read = input_file_unpack(snapshot->file, opening->work, error) &&
                format_trim(snapshot->file->format, &snapshot->file->source, error) &&
                format_read(snapshot->file->format, heap, opening->read, opening->work, error);
    columns_trim(&snapshot->columns);
    /* A file that changed explains any other failure. */
    return source_check_unchanged(&snapshot->file->source, error) &&
           check_memory_held(opening->memory_failures, error) && read &&
           build_tree_and_save(snapshot, opening->work, error);
}

const struct language *language_of_file(const struct format *format, const char *stated)
{
    const struct language *named = language_named(stated);
    return named && named->is_for_bindings ? named : language_named(format->language);
}

bool snapshot_open(struct snapshot *snapshot, struct input_file *file,
                   const struct read_options *read, struct work *work, struct error *error)
{
    struct opening opening = {snapshot, read, work, memory_failures()};
    struct heap *heap = &snapshot->heap;
    bool loaded = false;
    snapshot->file = file;
    return prepare(snapshot, error) && make_key(&opening, error) &&
           load_current_index(&opening, &loaded, error) &&
           (loaded ? input_file_unpack(file, work, error) : build_index(&opening, error)) &&
           check_memory_held(opening.memory_failures, error) &&
           interpreter_init(&snapshot->interpreter, heap,
                            language_of_file(file->format, heap_name(heap, heap->totals.language)),
                            error);
}

/* It keeps the names of fields and of scripts as the heap gave them. */
static void forget_names(struct interpreter *interpreter)
{
    edge_indexes_forget(&interpreter->inspector);
    if (interpreter->scopes.count || interpreter->globals.count)
        interpreter_reset_owners(interpreter);
}

bool snapshot_hide_data(struct snapshot *snapshot, const struct mask *like, struct error *error)
{
    snapshot_finish_saving(snapshot, NULL); /* a mask changes the columns */
    snapshot->interpreter.hides_text = true;
    if (!snapshot->heap.mask)
        forget_names(&snapshot->interpreter);
    if (snapshot->heap.mask || mask_put_on(&snapshot->mask, &snapshot->heap,
                                           snapshot->interpreter.language->redaction, like, error))
        return true;
    snapshot_show_data(snapshot);
    return false;
}

void snapshot_show_data(struct snapshot *snapshot)
{
    bool was_masked = snapshot->heap.mask;
    mask_take_off(&snapshot->mask, &snapshot->heap);
    if (was_masked && !snapshot->heap.mask)
        forget_names(&snapshot->interpreter);
    snapshot->interpreter.hides_text = snapshot->heap.mask;
}

static uint64_t referrers_key(const struct snapshot *snapshot)
{
    return hash_number(snapshot->key);
}

static bool has_or_loads_referrers(struct snapshot *snapshot, struct work *work)
{
    struct columns columns = {0};
    referrers_list_columns(&snapshot->referrers, &columns);
    return snapshot->referrers.position.count ||
           (snapshot->file->caching && cache_load(&snapshot->file->cache, referrers_key(snapshot),
                                                  &columns, work, &snapshot->referrers_mapping));
}

static bool prefers_index(struct snapshot *snapshot, struct work *work)
{
    if (snapshot->heap.totals.object_count < QUICKLY_INDEXED ||
        has_or_loads_referrers(snapshot, work))
        return true;
    /* The count lasts from one command to the next. */
    const struct input_file *file = snapshot->file;
    uint64_t key = hash_number(referrers_key(snapshot));
    struct work unwatched = {.threads = 1};
    struct columns columns = {0};
    struct error ignored;
    SCOPED(index_mapping_free) struct index_mapping mapping = {0};
    columns_add_scalars(&columns, &snapshot->scans_for_referrers);
    if (file->caching)
        cache_load(&file->cache, key, &columns, &unwatched, &mapping);
    if (snapshot->scans_for_referrers >= MOST_SCANS)
        return true;
    snapshot->scans_for_referrers++;
    if (file->caching)
        cache_store(&file->cache, key, &columns, &unwatched, &ignored);
    return false;
}

bool snapshot_index_referrers(struct snapshot *snapshot, struct work *work, struct error *error)
{
    struct input_file *file = snapshot->file;
    if (snapshot->referrers.position.count)
        return true;
    bool loaded = has_or_loads_referrers(snapshot, work);
    if (!loaded &&
        (!heap_check_locality(&snapshot->heap, inputs_memory(), error) ||
         !referrers_build(&snapshot->referrers, &snapshot->heap, &snapshot->tree, work, error))) {
        referrers_free(&snapshot->referrers);
        return false;
    }
    snapshot_finish_saving(snapshot, work);
    struct columns columns = {0};
    referrers_list_columns(&snapshot->referrers, &columns);
    if (!loaded && file->caching)
        cache_store(&file->cache, referrers_key(snapshot), &columns, work, &file->cache_trouble);
    progress_begin(&work->progress, "working out the answer", 0);
    return true;
}

bool snapshot_find_referrers_of(struct snapshot *snapshot, uint32_t node, uint64_t in_order,
                                struct work *work, struct error *error)
{
    if (prefers_index(snapshot, work))
        return snapshot_index_referrers(snapshot, work, error);
    return referrers_build_for(&snapshot->referrers, &snapshot->heap, &snapshot->tree, node,
                               in_order, work->threads, error);
}

void snapshot_forget_referrers_of_one(struct snapshot **snapshot)
{
    if ((*snapshot)->referrers.is_for_one)
        referrers_free(&(*snapshot)->referrers);
}

void snapshot_close(struct snapshot *snapshot)
{
    snapshot_finish_saving(snapshot, NULL);
    snapshot_show_data(snapshot);
    referrers_free(&snapshot->referrers);
    index_mapping_free(&snapshot->referrers_mapping);
    interpreter_free(&snapshot->interpreter);
    columns_free(&snapshot->columns);
    map_free(&snapshot->heap.names.by_hash);
    free(snapshot->heap.reader_state);
    index_mapping_free(&snapshot->mapping);
}

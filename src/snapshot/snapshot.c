#include "snapshot/snapshot.h"

#include "analysis/dominators/tree.h"
#include "base/os.h"
#include "base/private_file.h"
#include "base/resident.h"
#include "snapshot/build_fingerprint.h"

#include <assert.h>
#include <isa-l/crc64.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct opening {
    struct snapshot *snapshot;
    const struct open_options *options;
    struct work *work;
    uint64_t memory_failures;
};

static uint64_t chosen_memory;

/* Arrays that would not fit go to files in the cache folder. The rest of the memory is for those
 * files' pages, and for all that is small. This is set once, as other threads may be at work on
 * other snapshots. */
static void set_memory_budget(void)
{
    struct cache cache = {0};
    struct error ignored;
    uint64_t room = os_free_memory("");
    uint64_t budget = MIN(room / 4 * 3, chosen_memory ? chosen_memory / 2 : UINT64_MAX);
    if (cache_locate(&cache, &ignored))
        array_set_budget(budget, cache.folder[0] ? cache.folder : scratch_folder());
}

bool snapshots_limit_memory(uint64_t bytes, struct error *error)
{
    chosen_memory = bytes;
    return resident_limit(bytes, error);
}

static bool make_key(struct opening *opening, struct error *error)
{
    const struct source *source = &opening->snapshot->source;
    const struct format *format = opening->snapshot->format;
    const struct read_options *read = &opening->options->read;
    SCOPED(source_close) struct source mapping = {0};
    if (read->mapping && !source_open(&mapping, read->mapping, error))
        return false;
    const uint64_t parts[] = {BUILD_FINGERPRINT,
                              source_fingerprint(source),
                              read->mapping ? source_fingerprint(&mapping) : 0,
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
    const struct format *format = snapshot->format;
    snapshot->source.may_grow = format->grows && !snapshot->source.packing;
    heap->source = &snapshot->source;
    heap->reader = format->reader;
    heap->reader_state = calloc(1, format->state_size);
    if (!heap->reader_state)
        return fail_memory(error);
    columns_add_scalars(&snapshot->columns, &snapshot->source.size);
    columns_add_scalars(&snapshot->columns, &snapshot->source.copy_size);
    columns_add(&snapshot->columns, &snapshot->source.seek_points);
    heap_list_columns(heap, &snapshot->columns);
    tree_list_columns(&snapshot->tree, &snapshot->columns);
    format->list_columns(heap->reader_state, &snapshot->columns);
    return true;
}

/* Only gzip has a state small enough to seek from, so for the rest the unpacked copy is cached. */
static bool wants_copy_cached(const struct snapshot *snapshot)
{
    const struct source *source = &snapshot->source;
    return snapshot->caching && (source->is_archive || source->packing == PACKING_ZSTD);
}

static uint64_t copy_key(const struct snapshot *snapshot)
{
    return hash_number(BUILD_FINGERPRINT) + source_fingerprint(&snapshot->source);
}

static bool unpack(struct snapshot *snapshot, struct work *work, struct error *error)
{
    struct source *source = &snapshot->source;
    const char *folder = snapshot->cache.folder;
    SCOPED(private_file_close) struct private_file copy = {.fd = -1};
    struct error ignored;
    if (source_needs_unpacking(source) && wants_copy_cached(snapshot))
        source_adopt_copy(source, cache_open_copy(&snapshot->cache, copy_key(snapshot)));
    if (source_needs_unpacking(source) && wants_copy_cached(snapshot) &&
        private_folder_create(folder, &ignored) && private_file_create(&copy, folder, &ignored)) {
        if (source_unpack(source, format_role_of, copy.fd, folder, work, error))
            cache_store_copy(&snapshot->cache, copy_key(snapshot), &copy, source->copy_size,
                             &snapshot->cache_trouble);
        else if (!source->copy_errno)
            return false;
        private_file_close(&copy);
    }
    return source_unpack_to_scratch(source, format_role_of, work, error);
}

bool snapshot_recognise(struct snapshot *snapshot, const char *path,
                        const struct open_options *options, struct work *work, struct error *error)
{
    struct source *source = &snapshot->source;
    if (!cache_locate(&snapshot->cache, error) || !source_open(source, path, error))
        return false;
    snapshot->caching = options->use_cache && source_is_file(source);
    return (!source->is_archive || unpack(snapshot, work, error)) &&
           format_recognise(source, &snapshot->format, error);
}

static bool load_index(struct opening *opening)
{
    struct snapshot *snapshot = opening->snapshot;
    return snapshot->caching && cache_load(&snapshot->cache, snapshot->key, &snapshot->columns,
                                           opening->work, &snapshot->mapping);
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
        fprintf(stderr, "%s: broken invariant: %s\n", snapshot->source.name, broken);
    assert(!broken);
#endif
    return true;
}

static bool build_index(struct opening *opening, struct error *error)
{
    struct snapshot *snapshot = opening->snapshot;
    struct heap *heap = &snapshot->heap;
    bool read = unpack(snapshot, opening->work, error) &&
                format_trim(snapshot->format, &snapshot->source, error) &&
                format_read(snapshot->format, heap, &opening->options->read, opening->work, error);
    columns_trim(&snapshot->columns);
    /* A file that changed explains any other failure. */
    if (!source_check_unchanged(&snapshot->source, error) ||
        !check_memory_held(opening->memory_failures, error) || !read ||
        !tree_build(&snapshot->tree, heap, opening->work, error) || !verify(snapshot, error))
        return false;
    if (snapshot->caching)
        cache_store(&snapshot->cache, snapshot->key, &snapshot->columns, opening->work,
                    &snapshot->cache_trouble);
    return true;
}

/* A recording names its language. Only one that reads what bindings report can be meant. */
static const struct language *language_of(const struct snapshot *snapshot)
{
    const struct heap *heap = &snapshot->heap;
    const struct language *named = language_named(heap_name(heap, heap->totals.language));
    return named && named->is_for_bindings ? named : language_named(snapshot->format->language);
}

bool snapshot_open(struct snapshot *snapshot, const char *path, const struct open_options *options,
                   struct work *work, struct error *error)
{
    static pthread_once_t budgeted = PTHREAD_ONCE_INIT;
    pthread_once(&budgeted, set_memory_budget);
    struct opening opening = {.snapshot = snapshot,
                              .options = options,
                              .work = work,
                              .memory_failures = memory_failures()};
    if (!snapshot_recognise(snapshot, path, options, work, error) || !prepare(snapshot, error) ||
        !make_key(&opening, error))
        return false;
    if (load_index(&opening) ? !unpack(snapshot, work, error) : !build_index(&opening, error))
        return false;
    const struct format *format = snapshot->format;
    snapshot->holds = format->contents ? format->contents(snapshot->heap.reader_state) : HOLDS_HEAP;
    return check_memory_held(opening.memory_failures, error) &&
           interpreter_init(&snapshot->interpreter, &snapshot->heap, language_of(snapshot), error);
}

bool snapshot_check_holds(const struct snapshot *snapshot, unsigned contents, struct error *error)
{
    if (snapshot->holds & contents)
        return true;
    if (contents == HOLDS_EVENTS)
        return fail(error, "%s: this is a heap dump, not a recording from holdfast record",
                    snapshot->source.name);
    return fail(error,
                "%s: the recording holds no heap snapshot; holdfast summary says what it has, "
                "and refs, allocs, roots and trace read its events",
                snapshot->source.name);
}

bool snapshot_hide_data(struct snapshot *snapshot, const struct mask *like, struct error *error)
{
    snapshot->interpreter.hides_text = true;
    if (snapshot->heap.mask || mask_put_on(&snapshot->mask, &snapshot->heap,
                                           snapshot->interpreter.language->redaction, like, error))
        return true;
    snapshot_show_data(snapshot);
    return false;
}

void snapshot_show_data(struct snapshot *snapshot)
{
    mask_take_off(&snapshot->mask, &snapshot->heap);
    snapshot->interpreter.hides_text = snapshot->heap.mask;
}

bool snapshot_index_referrers(struct snapshot *snapshot, struct work *work, struct error *error)
{
    struct columns columns = {0};
    uint64_t key = hash_number(snapshot->key);
    referrers_list_columns(&snapshot->referrers, &columns);
    if (snapshot->referrers.position.count)
        return true;
    if (!snapshot->caching ||
        !cache_load(&snapshot->cache, key, &columns, work, &snapshot->referrers_mapping)) {
        if (!referrers_build(&snapshot->referrers, &snapshot->heap, &snapshot->tree, work, error)) {
            columns_free(&columns);
            return false;
        }
        if (snapshot->caching)
            cache_store(&snapshot->cache, key, &columns, work, &snapshot->cache_trouble);
    }
    progress_begin(&work->progress, "working out the answer", 0);
    return true;
}

void snapshot_close(struct snapshot *snapshot)
{
    snapshot_show_data(snapshot);
    referrers_list_columns(&snapshot->referrers, &snapshot->columns);
    index_mapping_free(&snapshot->referrers_mapping);
    interpreter_free(&snapshot->interpreter);
    columns_free(&snapshot->columns);
    map_free(&snapshot->heap.names.by_hash);
    free(snapshot->heap.reader_state);
    index_mapping_free(&snapshot->mapping);
    source_close(&snapshot->source);
}

bool snapshot_borrow(struct snapshot *borrowed, const struct snapshot *lender, struct error *error)
{
    *borrowed = *lender;
    borrowed->interpreter = (struct interpreter){0};
    return interpreter_init(&borrowed->interpreter, &borrowed->heap, lender->interpreter.language,
                            error);
}

void snapshot_give_back(struct snapshot *borrowed)
{
    snapshot_show_data(borrowed);
    interpreter_free(&borrowed->interpreter);
}

bool snapshot_check(const struct snapshot *snapshot, struct error *error)
{
    return source_check_unchanged(&snapshot->source, error) &&
           inspector_check(&snapshot->interpreter.inspector, error);
}

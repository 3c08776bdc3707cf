#include "snapshot/snapshot.h"

#include "snapshot/build_fingerprint.h"

#include <isa-l/crc64.h>
#include <stdlib.h>
#include <unistd.h>

/* Arrays that would not fit in the machine's memory go to files in the cache folder. */
static void set_memory_budget(const struct cache *cache)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    array_set_budget(memory, cache->folder[0] ? cache->folder : NULL);
}

static bool index_key(const struct source *source, const struct read_options *options,
                      uint64_t *key, struct error *error)
{
    uint64_t fingerprint = 0;
    if (!source_fingerprint(source, &fingerprint, error))
        return false;
    *key =
        crc64_ecma_refl(fingerprint ^ BUILD_FINGERPRINT, (const uint8_t *)options, sizeof *options);
    return true;
}

static bool prepare(struct snapshot *snapshot, struct error *error)
{
    struct heap *heap = &snapshot->heap;
    const struct format *format = snapshot->format;
    heap->source = &snapshot->source;
    heap->reader = format->reader;
    heap->reader_state = calloc(1, format->state_size);
    if (!heap->reader_state)
        return fail_memory(error);
    heap_list_columns(heap, &snapshot->columns);
    tree_list_columns(&snapshot->tree, &snapshot->columns);
    format->list_columns(heap->reader_state, &snapshot->columns);
    return true;
}

static bool build_index(struct snapshot *snapshot, const struct read_options *options,
                        struct work *work, struct error *error)
{
    struct heap *heap = &snapshot->heap;
    bool read = snapshot->format->read(heap, options, work, error);
    /* A file that changed explains any other failure. */
    return source_check_unchanged(&snapshot->source, error) && read &&
           tree_build(&snapshot->tree, heap, work, error);
}

bool snapshot_open(struct snapshot *snapshot, const char *path, const struct open_options *options,
                   struct work *work, struct error *error)
{
    struct cache cache;
    uint64_t key = 0;
    if (!cache_locate(&cache, error) || !source_open(&snapshot->source, path, error) ||
        !format_recognise(&snapshot->source, &snapshot->format, error) ||
        !prepare(snapshot, error) || !index_key(&snapshot->source, &options->read, &key, error))
        return false;

    if (!options->use_cache ||
        !cache_load(&cache, key, &snapshot->columns, options->parts | PART_TABLES, work,
                    &snapshot->mapping)) {
        set_memory_budget(&cache);
        if (!build_index(snapshot, &options->read, work, error))
            return false;
        if (options->use_cache)
            cache_store(&cache, key, &snapshot->columns, work, &snapshot->cache_trouble);
    }
    return interpreter_init(&snapshot->interpreter, &snapshot->heap,
                            language_named(snapshot->format->language), error);
}

void snapshot_close(struct snapshot *snapshot)
{
    interpreter_free(&snapshot->interpreter);
    columns_free(&snapshot->columns);
    map_free(&snapshot->heap.names.by_hash);
    free(snapshot->heap.reader_state);
    index_mapping_free(&snapshot->mapping);
    source_close(&snapshot->source);
}

bool snapshot_check(const struct snapshot *snapshot, struct error *error)
{
    return source_check_unchanged(&snapshot->source, error) &&
           inspector_check(&snapshot->interpreter.inspector, error);
}

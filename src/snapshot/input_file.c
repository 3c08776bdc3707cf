#include "snapshot/input_file.h"

#include "base/descriptor.h"
#include "base/resident.h"
#include "formats/core/core.h"
#include "snapshot/build_fingerprint.h"

#include <pthread.h>

static uint64_t chosen_memory;
static uint64_t free_at_first;

static void measure_free_memory(void)
{
    free_at_first = os_free_memory("");
}

static uint64_t free_memory(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_free_memory);
    return free_at_first;
}

/* Arrays that would not fit go to files in the cache folder. The rest of the memory is for those
 * files' pages, and for all that is small. This is set once, as other threads may be at work on
 * other files. */
static void set_memory_budget(void)
{
    struct cache cache = {0};
    struct error ignored;
    uint64_t room = free_memory();
    uint64_t budget = MIN(room / 4 * 3, chosen_memory ? chosen_memory / 2 : UINT64_MAX);
    if (cache_locate(&cache, &ignored))
        array_set_budget(budget, can_write_under(cache.folder) ? cache.folder : scratch_folder());
}

void inputs_limit_memory(uint64_t bytes)
{
    chosen_memory = bytes;
    resident_limit(bytes);
}

uint64_t inputs_memory(void)
{
    return chosen_memory ? chosen_memory : free_memory();
}

/* Only gzip has a state small enough to seek from, so for the rest the unpacked copy is cached. */
static bool wants_copy_cached(const struct input_file *file)
{
    const struct source *source = &file->source;
    return file->caching && (source->is_archive || source->packing == PACKING_ZSTD);
}

static uint64_t copy_key(const struct input_file *file)
{
    return hash_number(BUILD_FINGERPRINT) + source_fingerprint(&file->source);
}

bool input_file_unpack(struct input_file *file, struct work *work, struct error *error)
{
    struct source *source = &file->source;
    const char *folder = file->cache.folder;
    SCOPED(private_file_close) struct private_file copy = {.fd = -1};
    struct error ignored;
    if (source_needs_unpacking(source) && wants_copy_cached(file))
        source_adopt_copy(source, cache_open_copy(&file->cache, copy_key(file)));
    if (source_needs_unpacking(source) && wants_copy_cached(file) &&
        private_folder_create(folder, &ignored) && private_file_create(&copy, folder, &ignored)) {
        if (source_unpack(source, format_role_of, copy.fd, folder, work, error))
            cache_store_copy(&file->cache, copy_key(file), &copy, source->copy_size,
                             &file->cache_trouble);
        else if (!source->copy_errno)
            return false;
        private_file_close(&copy);
    }
    return source_unpack_to_scratch(source, format_role_of, work, error);
}

static uint64_t converted_key(const struct input_file *file)
{
    return hash_number(copy_key(file));
}

static bool adopt_converted_core(struct input_file *file)
{
    SCOPED_DESCRIPTOR int fd =
        file->caching ? cache_open_copy(&file->cache, converted_key(file)) : -1;
    return fd >= 0 && source_adopt_members(&file->source, fd);
}

static bool convert_core(struct input_file *file, const char *symbols, struct work *work,
                         struct error *error)
{
    struct source *source = &file->source;
    const char *folder = file->cache.folder;
    SCOPED(private_file_close) struct private_file copy = {.fd = -1};
    struct error ignored;
    bool is_cached = file->caching && private_folder_create(folder, &ignored) &&
                     private_file_create(&copy, folder, &ignored);
    if (!source_unpack_to_scratch(source, NULL, work, error) ||
        (!is_cached && !scratch_file(&copy.fd, error)) ||
        !core_convert(source, symbols, copy.fd, work, error))
        return false;
    if (!source_adopt_members(source, copy.fd))
        return fail_memory(error);
    if (is_cached)
        cache_store_copy(&file->cache, converted_key(file), &copy, source->copy_size,
                         &file->cache_trouble);
    return true;
}

/* Leaves a source that is an archive or a core with the dump that is in it. */
static bool find_dump(struct input_file *file, const char *symbols, struct work *work,
                      struct error *error)
{
    struct source *source = &file->source;
    if ((!source->is_archive && !is_elf_core(source->head, source->head_size)) ||
        adopt_converted_core(file))
        return true;
    return (!source->is_archive || input_file_unpack(file, work, error)) &&
           (!is_elf_core(source->head, source->head_size) ||
            convert_core(file, symbols, work, error));
}

bool input_file_open(struct input_file *file, const char *path, const char *symbols, bool use_cache,
                     struct work *work, struct error *error)
{
    static pthread_once_t budgeted = PTHREAD_ONCE_INIT;
    pthread_once(&budgeted, set_memory_budget);
    struct source *source = &file->source;
    if (!cache_locate(&file->cache, error) || !source_open(source, path, error))
        return false;
    file->caching = use_cache && source_is_file(source);
    if (!find_dump(file, symbols, work, error) || !format_recognise(source, &file->format, error))
        return false;
    source->may_grow = file->format->grows && !source->packing;
    return true;
}

void input_file_close(struct input_file *file)
{
    source_close(&file->source);
}

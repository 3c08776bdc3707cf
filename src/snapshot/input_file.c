#include "snapshot/input_file.h"

#include "base/os.h"
#include "base/resident.h"
#include "snapshot/build_fingerprint.h"

#include <pthread.h>

static uint64_t chosen_memory;

/* Arrays that would not fit go to files in the cache folder. The rest of the memory is for those
 * files' pages, and for all that is small. This is set once, as other threads may be at work on
 * other files. */
static void set_memory_budget(void)
{
    struct cache cache = {0};
    struct error ignored;
    uint64_t room = os_free_memory("");
    uint64_t budget = MIN(room / 4 * 3, chosen_memory ? chosen_memory / 2 : UINT64_MAX);
    if (cache_locate(&cache, &ignored))
        array_set_budget(budget, cache.folder[0] ? cache.folder : scratch_folder());
}

bool inputs_limit_memory(uint64_t bytes, struct error *error)
{
    chosen_memory = bytes;
    return resident_limit(bytes, error);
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

bool input_file_open(struct input_file *file, const char *path, bool use_cache, struct work *work,
                     struct error *error)
{
    static pthread_once_t budgeted = PTHREAD_ONCE_INIT;
    pthread_once(&budgeted, set_memory_budget);
    struct source *source = &file->source;
    if (!cache_locate(&file->cache, error) || !source_open(source, path, error))
        return false;
    file->caching = use_cache && source_is_file(source);
    if ((source->is_archive && !input_file_unpack(file, work, error)) ||
        !format_recognise(source, &file->format, error))
        return false;
    source->may_grow = file->format->grows && !source->packing;
    return true;
}

void input_file_close(struct input_file *file)
{
    source_close(&file->source);
}

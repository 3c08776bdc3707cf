#include "api/dump.h"

#include "walk/private.h"
#include "walk/sized.h"

#include <inttypes.h>
#include <stdlib.h>

#define KNOWN_FLAGS (HF_OPEN_NO_CACHE | HF_OPEN_ALL_REFERENCES)

static void release(void *context)
{
    struct dump *dump = context;
    walkable_free(&dump->walkable);
    input_close(&dump->input);
    array_free(&dump->positions);
    pthread_mutex_destroy(&dump->lock);
    free(dump->path);
    free(dump->mapping);
    free(dump);
}

static bool adopt_options(struct dump *dump, const char *path,
                          const struct hf_open_options *options, struct error *error)
{
    struct request *opened = &dump->opened;
    if (!(dump->path = strdup(path)) ||
        (options->mapping && !(dump->mapping = strdup(options->mapping))))
        return fail_memory(error);
    opened->threads = options->threads ? options->threads : parallel_core_count();
    opened->file = dump->path;
    opened->no_cache = options->flags & HF_OPEN_NO_CACHE;
    opened->read =
        (struct read_options){.dump = options->dump,
                              .all_references = (options->flags & HF_OPEN_ALL_REFERENCES) != 0,
                              .mapping = dump->mapping};
    if (options->threads > MAX_THREADS)
        return fail_usage(error, "%" PRIu32 " threads are more than %d", options->threads,
                          MAX_THREADS);
    return !options->android_heap ||
           parse_choice(options->android_heap, SPACE_NAMES, &opened->read.space) ||
           fail_usage(error, "'%s' is none of Android's heaps", options->android_heap);
}

static hf_status open_dump(struct dump *dump, const char *path,
                           const struct hf_open_options *options)
{
    SCOPED(call_end) struct call call;
    call_begin(&call);
    if (!adopt_options(dump, path, options, &call.error))
        return conclude_failure(&call.error);
    const struct request *request = &dump->opened;
    struct work work = {.threads = request->threads};
    if (input_open(&dump->input, dump->path, HOLDS_HEAP | HOLDS_EVENTS,
                   &(struct open_options){request->read, !request->no_cache}, &work, &call.error) &&
        walkable_init(&dump->walkable, &dump->input.snapshot, work.threads, &call.error))
        return HF_OK;
    return conclude_failure(&call.error);
}

static hf_status conclude_plainly(hf_status status)
{
    return conclude(status, status == HF_OK ? "" : hf_status_text(status));
}

hf_status hf_open(const char *path, const struct hf_open_options *options, hf_heap **heap)
{
    if (heap)
        *heap = NULL;
    if (!path || !heap)
        return conclude_plainly(HF_BAD_ARGUMENT);
    struct hf_open_options ours = {.size = sizeof ours};
    hf_status status = options ? sized_read_options(&ours, options) : HF_OK;
    if (status != HF_OK || (ours.flags & ~(uint64_t)KNOWN_FLAGS))
        return conclude_plainly(status != HF_OK ? status : HF_UNSUPPORTED);

    struct dump *dump = calloc(1, sizeof *dump);
    if (!dump)
        return conclude_plainly(HF_NO_MEMORY);
    pthread_mutex_init(&dump->lock, NULL);
    status = open_dump(dump, path, &ours);
    if (status == HF_OK) {
        struct hf_binding binding = walkable_binding(&dump->walkable);
        binding.release = release;
        status = conclude_plainly(hf_heap_create(&binding, dump, heap));
    }
    if (status != HF_OK)
        release(dump);
    return status;
}

hf_status dump_of(hf_heap *heap, bool arguments_are_good, struct dump **dump)
{
    struct hf_binding binding = walkable_binding(NULL);
    *dump = hf_heap_context(heap, &binding);
    if (!heap || !arguments_are_good)
        return conclude_plainly(HF_BAD_ARGUMENT);
    return *dump ? HF_OK : conclude(HF_UNSUPPORTED, "this heap is not a dump");
}

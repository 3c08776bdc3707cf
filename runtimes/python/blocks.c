#include "python/blocks.h"

#include "common/notes.h"
#include "python/allocator.h"
#include "python/recorder.h"
#include "python/table.h"

/* A cell has the size of a block that may be an object, up to this, and the bit above. */
#define LARGEST_SIZE 0x7fff
#define IS_SAMPLE 0x8000

static struct cells cells;

static struct {
    struct allocation_events events;
    struct table numbers; /* by address */
    uint64_t count;
    int64_t bytes_left;
    unsigned short seed[3];
} samples = {.bytes_left = INT64_MAX, .seed = {1, 2, 3}};

/* Uneven, so as not to fall in step with a loop. */
static int64_t next_distance(void)
{
    return (int64_t)((double)recorder.settings.interval * (0.5 + erand48(samples.seed)));
}

__attribute__((noinline)) static bool take_sample(void *block, size_t size)
{
    uint64_t bytes = 0;
    for (; samples.bytes_left < 0; samples.bytes_left += next_distance())
        bytes += recorder.settings.interval;
    uintptr_t *number = recorder.recording ? table_place(&samples.numbers, (uintptr_t)block) : NULL;
    if (!number)
        return false;
    *number = ++samples.count;
    hf_record(recorder.recording, samples.events.allocation,
              (uint64_t[]){intern_stack(NULL, 0), 0, size, bytes, bytes, samples.count}, 6);
    /* Most objects die when their counts fall, so none waits for a collection to be judged. */
    hf_record(recorder.recording, samples.events.collection, &samples.count, 1);
    return true;
}

static void on_made(void *block, size_t size, bool is_for_object)
{
    bool is_due = (samples.bytes_left -= (int64_t)size) < 0;
    uint16_t *cell = is_for_object || is_due ? cell_at(&cells, block, true) : NULL;
    if (cell)
        *cell = (uint16_t)((is_for_object ? Py_MIN(size, LARGEST_SIZE) : 0) |
                           (is_due && take_sample(block, size) ? IS_SAMPLE : 0));
}

static void on_freed(void *block, UNUSED bool is_readable)
{
    uint16_t *cell = cell_at(&cells, block, false);
    if (cell && *cell & IS_SAMPLE && recorder.recording)
        hf_record(recorder.recording, samples.events.death,
                  &(uint64_t){table_take(&samples.numbers, (uintptr_t)block)}, 1);
    if (cell)
        *cell = 0;
}

void blocks_follow(void)
{
    static struct allocator_listener listener = {on_made, on_freed, false};
    listener.wants_buffers = recorder.settings.allocs;
    if (recorder.settings.allocs) {
        samples.events = define_allocation_events(recorder.recording);
        samples.bytes_left = next_distance();
    }
    allocator_listen(&listener);
}

struct visitor {
    bool (*visit)(void *context, char *block, size_t size);
    void *context;
};

static bool visit_cell(void *context, char *address, uint16_t cell)
{
    const struct visitor *visitor = context;
    return visitor->visit(visitor->context, address, cell & LARGEST_SIZE);
}

bool blocks_visit(bool (*visit)(void *context, char *block, size_t size), void *context)
{
    return !cells.pages.count || !allocator_is_heard() ||
           cells_visit(&cells, visit_cell, &(struct visitor){visit, context});
}

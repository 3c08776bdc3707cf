#include "base/json_memory.h"

#include "base/array.h"
#include "base/resident.h"

#include <jansson.h>
#include <pthread.h>

#define SMALLEST_SPILLED (4 * MIB)
#define SMALLEST_PAGE (4 * KIB)

static json_malloc_t hosts_allocator;
static json_free_t hosts_release;

static struct {
    bool may_spill;
    pthread_mutex_t lock;
    ARRAY(u8_array) blocks;
} large = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *allocate_large(size_t size)
{
    struct error ignored;
    u8_array block = {0};
    pthread_mutex_lock(&large.lock);
    if (!array_resize(&block, size, &ignored) || !array_push(&large.blocks, &ignored, block))
        array_free(&block);
    pthread_mutex_unlock(&large.lock);
    return block.at;
}

static bool release_large(const void *memory)
{
    pthread_mutex_lock(&large.lock);
    size_t i = large.blocks.count;
    while (i && large.blocks.at[i - 1].at != memory)
        i--;
    if (i) {
        array_free(&large.blocks.at[i - 1]);
        large.blocks.at[i - 1] = large.blocks.at[--large.blocks.count];
    }
    pthread_mutex_unlock(&large.lock);
    return i;
}

static void *allocate(size_t size)
{
    void *memory =
        size >= SMALLEST_SPILLED && large.may_spill ? allocate_large(size) : hosts_allocator(size);
    if (!memory)
        note_memory_failure();
    resident_note_allocation(size);
    return memory;
}

/* An array that large begins on a page, as few others do. */
static void release(void *memory)
{
    if ((uintptr_t)memory % SMALLEST_PAGE || !release_large(memory))
        hosts_release(memory);
}

static void wrap_allocator(void)
{
    json_get_alloc_funcs(&hosts_allocator, &hosts_release);
    json_set_alloc_funcs(allocate, large.may_spill ? release : hosts_release);
}

void count_json_failures(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, wrap_allocator);
}

void spill_large_json(void)
{
    large.may_spill = true;
    count_json_failures();
}

void free_json_text(char *text)
{
    json_free_t in_use = NULL;
    json_get_alloc_funcs(NULL, &in_use);
    in_use(text);
}

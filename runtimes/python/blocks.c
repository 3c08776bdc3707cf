#include "python/blocks.h"

#include "common/address_filter.h"
#include "python/allocs/sampling.h"
#include "python/memory_search.h"
#include "python/table.h"

#include <pthread.h>
#include <stdatomic.h>
#if PYTHON_FROM(13)
#include <internal/pycore_pymem.h>
#endif

/* pymalloc's geometry, as Objects/obmalloc.c has it on 64 bits. */
#define SIZE_STEP 16
#define SIZE_CLASSES 32
#define LARGEST_POOLED (SIZE_STEP * SIZE_CLASSES)
#define POOL_BYTES 16384
#define ARENA_BYTES (1 << 20)

struct pool {
    unsigned blocks_in_use;
    char *first_free;
    struct pool *neighbours[2];
    unsigned arena;
    unsigned size_class;
    unsigned untouched; /* the offset past which no block has been handed out */
    unsigned last_offset;
};

/* The raw allocator is called without the GIL too. A mutex would double what following costs. */
static atomic_flag lock = ATOMIC_FLAG_INIT;
static struct table pools; /* as a set */
static struct table large; /* their sizes */
static uint8_t large_filter[FILTER_SIZE];
static PyObjectArenaAllocator next_arenas;
static PyMemAllocatorEx next_raw;
static bool has_pools;
static size_t arenas_made;
static const struct found_block *found;

/* Some free was missed, or the blocks may be another interpreter's. */
static atomic_bool is_unreliable;

static inline void take_lock(void)
{
    while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire))
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

static void drop_lock(void)
{
    atomic_flag_clear_explicit(&lock, memory_order_release);
}

static void put(struct table *table, uintptr_t address, size_t size)
{
    bool will_grow = table_is_full(table);
    if (will_grow)
        sampling_mute();
    uintptr_t *place = table_place(table, address);
    if (place)
        *place = size;
    if (will_grow)
        sampling_unmute();
    if (PyInterpreterState_Head() != PyInterpreterState_Main())
        is_unreliable = true;
}

static size_t forget(struct table *table, uintptr_t address)
{
    return table_get(table, address) ? table_take(table, address) : 0;
}

/* ---- Pools ---- */

#define FOR_EACH_POOL(pool, arena)                                           \
    for (uintptr_t pool = _Py_SIZE_ROUND_UP((uintptr_t)(arena), POOL_BYTES); \
         (pool) + POOL_BYTES <= (uintptr_t)(arena) + ARENA_BYTES; (pool) += POOL_BYTES)

/* Frames' stacks come from here too. */
static void *allocate_arena(UNUSED void *context, size_t size)
{
    void *arena = next_arenas.alloc(next_arenas.ctx, size);
    if (arena && size == ARENA_BYTES) {
        take_lock();
        arenas_made++;
        FOR_EACH_POOL(pool, arena)
        put(&pools, pool, true);
        drop_lock();
    }
    return arena;
}

static void free_arena(UNUSED void *context, void *arena, size_t size)
{
    if (size == ARENA_BYTES) {
        take_lock();
        FOR_EACH_POOL(pool, arena)
        forget(&pools, pool);
        drop_lock();
    }
    next_arenas.free(next_arenas.ctx, arena, size);
}

/* Nothing lists the earlier arenas, so their pools that have room are found by filling them. */
static void find_earlier_pools(void)
{
    void **taken = NULL;
    for (size_t size = LARGEST_POOLED; size; size -= SIZE_STEP) {
        for (void **block; (block = PyObject_Malloc(size));) {
            *block = taken;
            taken = block;
            const struct pool *pool = _Py_ALIGN_DOWN(block, POOL_BYTES);
            take_lock();
            put(&pools, (uintptr_t)pool, true);
            drop_lock();
            if (arenas_made && pool->blocks_in_use == 1)
                break;
        }
    }
    for (void **block; (block = taken);) {
        taken = *block;
        PyObject_Free(block);
    }
}

/* Any page that can be read will do. */
__attribute__((no_sanitize("address"))) static bool is_pool_in_use(const void *page)
{
    const struct pool *pool = page;
    return (uintptr_t)page % POOL_BYTES == 0 && pool->blocks_in_use &&
           pool->size_class < SIZE_CLASSES &&
           pool->last_offset == POOL_BYTES - (pool->size_class + 1) * SIZE_STEP &&
           pool->untouched <= POOL_BYTES;
}

static void visit_pool(const struct pool *pool, void (*visit)(void *, char *, size_t),
                       void *context)
{
    size_t size = ((size_t)pool->size_class + 1) * SIZE_STEP;
    if (!is_pool_in_use(pool))
        return;
    bool is_free[POOL_BYTES / SIZE_STEP] = {0};
    for (char *block = pool->first_free; block; block = *(char **)block) {
        uintptr_t offset = (uintptr_t)block - (uintptr_t)pool;
        if (offset >= POOL_BYTES || offset % SIZE_STEP || is_free[offset / SIZE_STEP])
            return;
        is_free[offset / SIZE_STEP] = true;
    }
    for (size_t offset = _Py_SIZE_ROUND_UP(sizeof *pool, SIZE_STEP);
         offset + size <= pool->untouched; offset += size)
        if (!is_free[offset / SIZE_STEP])
            visit(context, (char *)pool + offset, size);
}

/* ---- Large blocks ---- */

static void *note_large(void *block, size_t size)
{
    if (block && size > LARGEST_POOLED) {
        take_lock();
        put(&large, (uintptr_t)block, size);
        filter_change(large_filter, block, 1);
        drop_lock();
    }
    return block;
}

/* Before the block is freed, so that no visit reads it afterwards. Returns its size, or 0. */
static size_t forget_large(void *block)
{
    if (!filter_may_have(large_filter, block) || !block)
        return 0;
    take_lock();
    size_t size = forget(&large, (uintptr_t)block);
    if (size)
        filter_change(large_filter, block, -1);
    drop_lock();
    return size;
}

static void *raw_malloc(UNUSED void *context, size_t size)
{
    return note_large(next_raw.malloc(next_raw.ctx, size), size);
}

static void *raw_calloc(UNUSED void *context, size_t count, size_t size)
{
    return note_large(next_raw.calloc(next_raw.ctx, count, size), count * size);
}

/* No other object that may be lost is ever resized. Most that is resized is the items of a list. */
static bool may_be_resized_object(const char *block)
{
    const PyTypeObject *type = Py_TYPE((PyObject *)block);
    return type == &PyBytes_Type || type == &PyUnicode_Type ||
           Py_TYPE((PyObject *)(block + sizeof(PyGC_Head))) == &PyTuple_Type;
}

static void *raw_realloc(UNUSED void *context, void *old, size_t size)
{
    size_t old_size = forget_large(old);
    void *block = next_raw.realloc(next_raw.ctx, old, size);
    if (!block)
        note_large(old, old_size);
    else if (size > LARGEST_POOLED && (!old || may_be_resized_object(block)))
        note_large(block, size);
    return block;
}

static void raw_free(UNUSED void *context, void *block)
{
    forget_large(block);
    next_raw.free(next_raw.ctx, block);
}

static bool is_pymalloc(void)
{
    const char *name = _PyMem_GetCurrentAllocatorName();
    return sizeof(void *) == 8 && name && strcmp(name, "pymalloc") == 0;
}

/* Another interpreter's objects would all seem to be lost. */
void blocks_search(void)
{
    if (!has_pools && is_pymalloc() && PyInterpreterState_Head() == PyInterpreterState_Main())
        found = search_memory(LARGEST_POOLED, is_pool_in_use);
}

void blocks_follow(void)
{
    has_pools = is_pymalloc();
    if (!has_pools)
        return;
    pthread_atfork(take_lock, drop_lock, drop_lock);
    PyObject_GetArenaAllocator(&next_arenas);
    PyObject_SetArenaAllocator(
        &(PyObjectArenaAllocator){next_arenas.ctx, allocate_arena, free_arena});
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &next_raw);
    PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &(PyMemAllocatorEx){next_raw.ctx, raw_malloc, raw_calloc,
                                                             raw_realloc, raw_free});
    find_earlier_pools();
}

bool blocks_are_at_rest(void)
{
    bool was_held = atomic_flag_test_and_set(&lock);
    drop_lock();
    return !was_held;
}

bool python_has_pools(void)
{
    return has_pools;
}

/* The interpreter, or a hook that was there first, may have taken ours out. */
static bool is_hooked(void)
{
    void *block = PyMem_RawMalloc(LARGEST_POOLED + 1);
    is_unreliable = is_unreliable || !forget_large(block);
    PyMem_RawFree(block);
    return !is_unreliable;
}

void blocks_visit(void (*visit)(void *context, char *block, size_t size), void *context)
{
    for (const struct found_block *block = found; block && block->at; block++)
        if (block->size)
            visit(context, block->at, block->size);
        else
            visit_pool((struct pool *)block->at, visit, context);
    if (!has_pools || !is_hooked())
        return;
    take_lock();
    for (size_t i = 0; i < pools.capacity; i++)
        if (pools.rows[i].key)
            visit_pool((struct pool *)pools.rows[i].key, visit, context);
    for (size_t i = 0; i < large.capacity; i++)
        if (large.rows[i].key)
            visit(context, (char *)large.rows[i].key, large.rows[i].value);
    drop_lock();
}

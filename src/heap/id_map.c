#include "heap/id_map.h"

#define PAGE_ALLOWANCE (16 * MIB)
#define NEAR (256 * GIB)
#define IDS_AT_ONCE 256
#define PAGE_BYTES (ID_PAGE_WORDS * sizeof(struct id_word))
#define LOOSE_BYTES_PER_ID (2 * sizeof(struct map_slot))

/* In `before`, while building: several runs share this word. */
#define SHARED NONE

struct builder {
    struct id_map *map;
    const struct id_run_range *ranges;
    size_t range_count;
    uint64_t lowest; /* of the aligned ids */
    uint64_t highest;
    uint64_t middle; /* the last of them in the first half of the objects, or else the first */
    uint64_t page_count;
    uint64_t most_pages;
    bool paged;
    uint64_t scattered_count;
};

typedef bool run_step(struct builder *builder, struct id_run run, uint32_t node,
                      struct error *error);

static uint32_t run_length(struct id_run run)
{
    return run.bits ? (uint32_t)__builtin_popcountll(run.bits) : 1;
}

HOT_INLINE bool for_each_run(struct builder *builder, run_step *step, struct error *error)
{
    uint32_t node = 0;
    for (size_t i = 0; i < builder->range_count; i++)
        for (const struct id_run *run = builder->ranges[i].begin; run < builder->ranges[i].end;
             node += run_length(*run++))
            if (!step(builder, *run, node, error))
                return false;
    return true;
}

static bool widen_range(struct builder *builder, struct id_run run, uint32_t node,
                        struct error *error)
{
    (void)error;
    if (!run.bits)
        return true;
    if (node <= builder->map->totals.node_count / 2 || builder->lowest > builder->highest)
        builder->middle = run.id;
    builder->lowest = MIN(builder->lowest, run.id);
    builder->highest = MAX(builder->highest, run.id);
    return true;
}

static bool widen_near_range(struct builder *builder, struct id_run run, uint32_t node,
                             struct error *error)
{
    (void)node, (void)error;
    if (run.bits && MAX(run.id, builder->middle) - MIN(run.id, builder->middle) <= NEAR) {
        builder->lowest = MIN(builder->lowest, run.id);
        builder->highest = MAX(builder->highest, run.id);
    }
    return true;
}

static uint64_t span_of(const struct builder *builder)
{
    return (builder->highest >> ID_PAGE_SHIFT) - (builder->lowest >> ID_PAGE_SHIFT) + 1;
}

static bool add_page(struct builder *builder, struct id_run run, uint32_t node, struct error *error)
{
    (void)node;
    struct id_map *map = builder->map;
    uint64_t page = run.id >> ID_PAGE_SHIFT;
    if (!run.bits || builder->page_count > builder->most_pages)
        return true;
    if (page - map->totals.first_page >= map->pages.count)
        return map_get(&map->far_pages, page) != NONE ||
               map_put(&map->far_pages, page, (uint32_t)++builder->page_count, error);
    uint32_t *place = &map->pages.at[page - map->totals.first_page];
    if (!*place)
        *place = (uint32_t)++builder->page_count;
    return true;
}

/* Sets `paged`, if pages would cost little more than the hash table. */
static bool plan_pages(struct builder *builder, struct error *error)
{
    struct id_map *map = builder->map;
    uint64_t allowance = PAGE_ALLOWANCE + map->totals.node_count * LOOSE_BYTES_PER_ID;
    for_each_run(builder, widen_range, error);
    if (builder->lowest > builder->highest)
        return true;
    if (span_of(builder) > allowance / sizeof *map->pages.at) {
        builder->lowest = builder->highest = builder->middle;
        for_each_run(builder, widen_near_range, error);
    }
    map->totals.first_page = builder->lowest >> ID_PAGE_SHIFT;
    builder->most_pages = allowance / PAGE_BYTES;
    if (!array_resize(&map->pages, span_of(builder), error) ||
        !for_each_run(builder, add_page, error))
        return false;
    builder->paged = builder->page_count <= builder->most_pages;
    return true;
}

static bool add_loose(struct id_map *map, uint64_t id, uint32_t node, struct error *error)
{
    if (map_get(&map->loose, id) == NONE)
        return map_put(&map->loose, id, node, error);
    map->totals.duplicates++;
    return true;
}

static bool add_run(struct builder *builder, struct id_run run, uint32_t node, struct error *error)
{
    struct id_map *map = builder->map;
    if (!run.bits)
        return add_loose(map, run.id, node, error);
    if (!builder->paged) {
        uint64_t base = run.id >> ID_WORD_SHIFT << ID_WORD_SHIFT;
        for (uint64_t bits = run.bits; bits; bits &= bits - 1)
            if (!add_loose(map, base + 8 * (uint64_t)__builtin_ctzll(bits), node++, error))
                return false;
        return true;
    }

    struct id_word *word = id_map_word(map, run.id);
    uint32_t held = (uint32_t)__builtin_popcountll(word->bits);
    if (!held) {
        word->before = node;
    } else if (word->before == SHARED || word->before + held != node ||
               (run.bits & -run.bits) <= word->bits) {
        builder->scattered_count += word->before == SHARED ? 0 : held;
        builder->scattered_count += (uint32_t)__builtin_popcountll(run.bits & ~word->bits);
        word->before = SHARED;
    }
    word->bits |= run.bits;
    return true;
}

static bool scatter_run(struct builder *builder, struct id_run run, uint32_t node,
                        struct error *error)
{
    (void)error;
    struct id_map *map = builder->map;
    uint32_t node_count = map->totals.node_count;
    struct id_word *word = run.bits ? id_map_word(map, run.id) : NULL;
    if (!word || word->before < node_count)
        return true;
    if (word->before == SHARED) {
        word->before = node_count + (uint32_t)map->scattered.count;
        for (int slots = __builtin_popcountll(word->bits); slots; slots--)
            map->scattered.at[map->scattered.count++] = NONE;
    }
    for (uint64_t bits = run.bits; bits; bits &= bits - 1, node++) {
        uint32_t rank = id_word_rank(*word, (unsigned)__builtin_ctzll(bits));
        uint32_t *slot = &map->scattered.at[rank - node_count];
        if (*slot == NONE)
            *slot = node;
        else
            map->totals.duplicates++;
    }
    return true;
}

bool id_map_build(struct id_map *map, const struct id_run_range *ranges, size_t range_count,
                  uint32_t node_count, struct error *error)
{
    struct builder builder = {map, ranges, range_count, .lowest = UINT64_MAX};
    map->totals.node_count = node_count;
    if (!plan_pages(&builder, error))
        return false;
    if (builder.paged) {
        if (!array_resize(&map->words, (builder.page_count + 1) * ID_PAGE_WORDS, error) ||
            !for_each_run(&builder, add_run, error))
            return false;
        if (!builder.scattered_count)
            return true;
        /* Slots are numbered after the nodes, in the same 32 bits. */
        if (node_count + builder.scattered_count < SHARED)
            return array_reserve(&map->scattered, builder.scattered_count, error) &&
                   for_each_run(&builder, scatter_run, error);
    }
    builder.paged = false;
    map->totals.duplicates = 0;
    array_free(&map->pages);
    map_free(&map->far_pages);
    map_free(&map->loose);
    array_free(&map->words);
    return for_each_run(&builder, add_run, error);
}

void id_map_list_columns(struct id_map *map, struct columns *columns)
{
    columns_add_scalars(columns, &map->totals);
    columns_add(columns, &map->pages);
    columns_add(columns, &map->far_pages.slots);
    columns_add(columns, &map->words);
    columns_add(columns, &map->scattered);
    columns_add(columns, &map->loose.slots);
}

/* These two are apart so that the loops below stay short. */
__attribute__((noinline)) static const struct id_word *far_word(const struct id_map *map,
                                                                uint64_t id)
{
    static const struct id_word EMPTY = {0};
    const struct id_word *word = id_map_word(map, id);
    return word ? word : &EMPTY;
}

__attribute__((noinline)) static uint32_t loose_node(const struct id_map *map, uint64_t id)
{
    return map_get(&map->loose, id);
}

size_t id_map_get_all(const struct id_map *map, const uint64_t *ids, size_t count, uint32_t *nodes)
{
    const struct id_map local = *map; /* which the stores to `nodes` cannot change */
    size_t missing = 0;
    for (size_t first = 0; first < count; first += IDS_AT_ONCE) {
        const struct id_word *words[IDS_AT_ONCE];
        const uint64_t *batch = ids + first;
        size_t length = MIN(IDS_AT_ONCE, count - first);
#pragma GCC unroll 4
        for (size_t i = 0; i < length; i++) {
            uint64_t page = id_page_index(&local, batch[i]);
            words[i] = LIKELY(page < local.pages.count)
                           ? id_word_on_page(&local, local.pages.at[page], batch[i])
                           : far_word(map, batch[i]);
            __builtin_prefetch(words[i]);
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < length; i++) {
            uint32_t node = id_map_get_in(&local, words[i], batch[i]);
            if (UNLIKELY(node == NONE)) {
                node = loose_node(map, batch[i]);
                missing += node == NONE;
            }
            nodes[first + i] = node;
        }
    }
    return missing;
}

uint64_t id_map_gap(const struct id_map *map, uint64_t id, uint64_t reach)
{
    if (id % 8)
        return 0;
    for (uint64_t next = id + 8; next - id <= reach;) {
        const struct id_word *word = id_map_word(map, next);
        uint64_t ahead = word ? word->bits >> (next / 8 % 64) : 0;
        if (ahead) {
            uint64_t gap = next - id + 8 * (uint64_t)__builtin_ctzll(ahead);
            return gap <= reach ? gap : 0;
        }
        unsigned shift =
            word && word >= map->words.at + ID_PAGE_WORDS ? ID_WORD_SHIFT : ID_PAGE_SHIFT;
        next = ((next >> shift) + 1) << shift;
    }
    return 0;
}

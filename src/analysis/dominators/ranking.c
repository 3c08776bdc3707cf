/* The largest few are kept in one pass. For a stretch further down, a first pass counts the objects
 * by band of size, so that the second can pass over all that are above it. */
#include "analysis/dominators/ranking.h"

/* A band is of the sizes that share their highest bits. Each small size has its own. */
#define BAND_BITS 11
#define BAND_COUNT ((size_t)(66 - BAND_BITS) << (BAND_BITS - 1))

#define FURTHEST_WITHOUT_BANDS 1000
#define MOST_PARTS 8

/* A range of positions, which one thread goes through. */
struct part {
    uint32_t begin;
    uint32_t end;
    u32_array counts; /* by band */
    uint64_t ties_to_pass;
    ARRAY(struct ranked) kept;
    struct amount all;
};

struct search {
    const struct ranking *ranking;
    const struct tree *tree;
    u8_array is_wanted; /* by shape */
    struct part parts[MOST_PARTS];
    size_t part_count;
    uint64_t ceiling; /* what retains more has been passed over */
    uint64_t to_pass; /* of the rest */
};

static void search_free(struct search *search)
{
    array_free(&search->is_wanted);
    for (size_t i = 0; i < search->part_count; i++) {
        array_free(&search->parts[i].counts);
        array_free(&search->parts[i].kept);
    }
}

HOT_INLINE size_t band_of(uint64_t size)
{
    unsigned shift = size >> BAND_BITS ? 64 - BAND_BITS - (unsigned)__builtin_clzll(size) : 0;
    return ((size_t)shift << (BAND_BITS - 1)) + (size >> shift);
}

static uint64_t largest_in(size_t band)
{
    size_t shift = band >> BAND_BITS ? (band >> (BAND_BITS - 1)) - 1 : 0;
    return ((band - (shift << (BAND_BITS - 1)) + 1) << shift) - 1;
}

HOT_INLINE uint32_t first_from(const struct search *search, uint32_t position, uint32_t end)
{
    const uint8_t *is_wanted = search->is_wanted.at;
    while (is_wanted && position < end && !is_wanted[tree_shape_at(search->tree, position)])
        position++;
    return position;
}

#define FOR_EACH_RANKED(position, search, part)                                                \
    for (uint32_t position = first_from(search, (part)->begin, (part)->end);                   \
         (position) < (part)->end;                                                             \
         (position) = (search)->is_wanted.at ? first_from(search, (position) + 1, (part)->end) \
                                             : tree_end((search)->tree, position))

static bool count_bands(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker;
    struct search *search = context;
    struct part *part = &search->parts[index];
    if (!array_resize(&part->counts, BAND_COUNT, error))
        return false;
    FOR_EACH_RANKED(position, search, part)
    part->counts.at[band_of(tree_retained(search->tree, position))]++;
    return true;
}

static void find_ceiling(struct search *search)
{
    size_t band = BAND_COUNT;
    for (uint64_t count = 0; band && count <= search->to_pass;) {
        search->to_pass -= count;
        count = 0;
        band--;
        for (size_t i = 0; i < search->part_count; i++)
            count += search->parts[i].counts.at[band];
    }
    search->ceiling = largest_in(band);
    /* Those of one size are in order already. */
    for (size_t i = 0; band == search->ceiling && i < search->part_count; i++) {
        struct part *part = &search->parts[i];
        part->ties_to_pass = MIN(search->to_pass, part->counts.at[band]);
        search->to_pass -= part->ties_to_pass;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    return a->retained != b->retained ? COMPARE(b->retained, a->retained)
                                      : COMPARE(a->position, b->position);
}

/* The list grows to twice what is wanted, and is then cut back. */
static bool keep_largest(void *context, unsigned worker, size_t index, struct error *error)
{
    (void)worker;
    struct search *search = context;
    struct part *part = &search->parts[index];
    const uint64_t ceiling = search->ceiling;
    const uint64_t wanted = search->to_pass + search->ranking->most;
    uint64_t smallest_useful = 0;
    uint64_t ties_to_pass = part->ties_to_pass;
    struct amount all = {0};
    FOR_EACH_RANKED(position, search, part)
    {
        uint64_t retained = tree_retained(search->tree, position);
        all.count++;
        all.bytes += retained;
        if (retained < smallest_useful || retained > ceiling)
            continue;
        if (retained == ceiling && ties_to_pass) {
            ties_to_pass--;
            continue;
        }
        if (!array_push(&part->kept, error, (struct ranked){retained, position}))
            return false;
        if (part->kept.count / 2 >= wanted) {
            array_sort(&part->kept, largest_first);
            part->kept.count = wanted;
            smallest_useful = part->kept.at[wanted - 1].retained + 1;
        }
    }
    part->all = all;
    return true;
}

static bool divide(struct search *search, const struct heap *heap, unsigned threads,
                   struct error *error)
{
    const struct ranking *ranking = search->ranking;
    uint32_t parent = ranking->types ? 0 : ranking->parent;
    uint64_t count = tree_end(search->tree, parent) - parent - 1;
    search->part_count = ranking->types ? MIN(threads, MOST_PARTS) : 1;
    for (size_t i = 0; i < search->part_count; i++) {
        search->parts[i].begin = (uint32_t)(parent + 1 + count * i / search->part_count);
        search->parts[i].end = (uint32_t)(parent + 1 + count * (i + 1) / search->part_count);
    }
    if (!ranking->types)
        return true;
    if (!array_resize(&search->is_wanted, heap->shapes.count, error))
        return false;
    for (size_t i = 0; i < search->is_wanted.count; i++)
        search->is_wanted.at[i] = bitset_has(ranking->types, heap->shapes.at[i].type) &&
                                  shape_is_counted(&heap->shapes.at[i]);
    return true;
}

bool ranking_find(struct ranking *ranking, const struct heap *heap, const struct tree *tree,
                  unsigned threads, struct error *error)
{
    SCOPED(search_free)
    struct search search = {ranking, tree, .ceiling = UINT64_MAX, .to_pass = ranking->from};
    if (!divide(&search, heap, threads, error))
        return false;
    threads = (unsigned)search.part_count;
    if (ranking->from > FURTHEST_WITHOUT_BANDS) {
        if (!parallel_for(threads, threads, count_bands, &search, error))
            return false;
        find_ceiling(&search);
    }
    if (!parallel_for(threads, threads, keep_largest, &search, error))
        return false;
    for (const struct part *part = search.parts; part < search.parts + threads; part++) {
        ranking->rest.count += part->all.count;
        ranking->rest.bytes += part->all.bytes;
        if (!array_append(&ranking->kept, part->kept.at, part->kept.count, error))
            return false;
    }
    array_sort(&ranking->kept, largest_first);
    size_t passed = MIN(search.to_pass, ranking->kept.count);
    ranking->kept.count = MIN(ranking->kept.count - passed, ranking->most);
    for (size_t i = 0; i < ranking->kept.count; i++) {
        ranking->kept.at[i] = ranking->kept.at[passed + i];
        ranking->rest.count--;
        ranking->rest.bytes -= ranking->kept.at[i].retained;
    }
    return true;
}

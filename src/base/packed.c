#include "base/packed.h"

#include "base/parallel.h"

#define WIDEST_UNALIGNED 57

/* Runs take their places among the words in whatever order the threads come. */
struct packing {
    struct packed *column;
    packed_source *source;
    void *context;
    size_t source_count;
    u64_array run_totals; /* only for sums */
    atomic_size_t words_taken;
};

static unsigned width_for(uint64_t spread)
{
    unsigned width = 64 - (unsigned)__builtin_clzll(spread | 1);
    return width > WIDEST_UNALIGNED ? 64 : width;
}

/* The first value will do as a base if none is below it, as when they ascend. */
static struct packed_block measure(const uint64_t *values)
{
    uint64_t bits = 0;
    uint64_t bits_above_first = 0;
    for (size_t i = 0; i < PACKED_BLOCK; i++) {
        bits |= values[i];
        bits_above_first |= values[i] - values[0];
    }
    return bits_above_first < bits ? (struct packed_block){values[0], width_for(bits_above_first)}
                                   : (struct packed_block){0, width_for(bits)};
}

/* A block has as many words as each of its values has bits. With a constant width, this unrolls
 * into shifts alone. */
HOT_INLINE void put_bits(uint64_t *words, const uint64_t *values, uint64_t base, unsigned width)
{
    uint64_t word = 0;
#pragma GCC unroll 64
    for (unsigned i = 0; i < PACKED_BLOCK; i++) {
        uint64_t value = values[i] - base;
        unsigned used = i * width % 64;
        word |= value << used;
        if (used + width >= 64) {
            *words++ = word;
            word = value >> 1 >> (63 - used);
        }
    }
}

static void put_block(uint64_t *words, const uint64_t *values, uint64_t base, unsigned width)
{
#define WIDTH(bits)                          \
    case bits:                               \
        put_bits(words, values, base, bits); \
        return;
#define FOUR_WIDTHS(bits) WIDTH(bits) WIDTH((bits) + 1) WIDTH((bits) + 2) WIDTH((bits) + 3)
    switch (width) {
        FOUR_WIDTHS(1)
        FOUR_WIDTHS(5)
        FOUR_WIDTHS(9)
    default:
        put_bits(words, values, base, width);
    }
}

static void take_run(const struct packing *packing, size_t first, size_t count, uint64_t *values)
{
    size_t given = MIN(count, packing->source_count - first);
    packing->source(packing->context, first, given, values);
    if (packing->run_totals.count) {
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t value = i < given ? values[i] : 0;
            values[i] = total;
            total += value;
        }
        packing->run_totals.at[first / PACKED_RUN] = total;
    }
    for (; count % PACKED_BLOCK; count++)
        values[count] = values[count - 1];
}

static void pack_slice(void *context, unsigned worker, size_t begin, size_t end)
{
    (void)worker;
    struct packing *packing = context;
    uint64_t values[PACKED_RUN];
    for (size_t first = begin; first < end; first += PACKED_RUN) {
        size_t count = MIN(PACKED_RUN, end - first);
        size_t block_count = (count + PACKED_BLOCK - 1) / PACKED_BLOCK;
        struct packed_block *blocks = packing->column->blocks.at + first / PACKED_BLOCK;
        take_run(packing, first, count, values);
        size_t word_count = 0;
        for (size_t i = 0; i < block_count; i++) {
            blocks[i] = measure(values + i * PACKED_BLOCK);
            word_count += blocks[i].place;
        }
        size_t word = atomic_fetch_add(&packing->words_taken, word_count);
        for (size_t i = 0; i < block_count; i++) {
            unsigned width = (unsigned)blocks[i].place;
            put_block(packing->column->words.at + word, values + i * PACKED_BLOCK, blocks[i].base,
                      width);
            blocks[i].place |= word << 8;
            word += width;
        }
    }
}

static bool pack(struct packing *packing, size_t count, uint64_t largest, unsigned threads,
                 struct error *error)
{
    struct packed *column = packing->column;
    size_t block_count = (count + PACKED_BLOCK - 1) / PACKED_BLOCK;
    if (!array_resize(&column->blocks, block_count, error) ||
        !array_reserve(&column->words, block_count * width_for(largest) + 1, error))
        return false;
    parallel_slices(threads, count, pack_slice, packing);
    column->count = count;
    column->words.count = packing->words_taken + 1; /* the last value's load goes past its word */
    array_trim(&column->words);
    array_trim(&column->blocks);
    return true;
}

bool packed_build(struct packed *column, size_t count, uint64_t largest, packed_source *source,
                  void *context, unsigned threads, struct error *error)
{
    return pack(&(struct packing){column, source, context, .source_count = count}, count, largest,
                threads, error);
}

bool packed_build_sums(struct packed *column, size_t count, uint64_t largest, packed_source *source,
                       void *context, unsigned threads, struct error *error)
{
    SCOPED_ARRAY u64_array totals = {0};
    if (!array_resize(&totals, count / PACKED_RUN + 1, error))
        return false;
    struct packing packing = {column, source, context, count, .run_totals = totals};
    if (!pack(&packing, count + 1, MIN(largest, UINT64_MAX / PACKED_BLOCK) * PACKED_BLOCK, threads,
              error))
        return false;
    uint64_t before = 0;
    for (size_t block = PACKED_RUN / PACKED_BLOCK; block < column->blocks.count; block++) {
        if (block % (PACKED_RUN / PACKED_BLOCK) == 0)
            before += totals.at[block / (PACKED_RUN / PACKED_BLOCK) - 1];
        column->blocks.at[block].base += before;
    }
    return true;
}

static void give_ascending(void *context, size_t first, size_t count, uint64_t *values)
{
    const struct ascending numbers = *(const struct ascending *)context;
    for (size_t i = 0; i < count; i++)
        values[i] = ascending_get(&numbers, first + i);
}

bool packed_take_ascending(struct packed *column, struct ascending *numbers, unsigned threads,
                           struct error *error)
{
    size_t count = numbers->low.count;
    if (!packed_build(column, count, count ? ascending_get(numbers, count - 1) : 0, give_ascending,
                      numbers, threads, error))
        return false;
    ascending_free(numbers);
    return true;
}

void packed_read(const struct packed *column, size_t first, size_t count, uint64_t *values)
{
    for (size_t index = first, end = first + count; index < end;) {
        struct packed_block block = column->blocks.at[index / PACKED_BLOCK];
        const uint8_t *bytes = packed_bytes(column, block.place, 0);
        size_t width = (uint8_t)block.place;
        size_t stop = MIN(end, (index | (PACKED_BLOCK - 1)) + 1);
        uint64_t mask = UINT64_MAX >> (64 - width);
#pragma GCC unroll 4
        for (size_t bit = index % PACKED_BLOCK * width; index < stop; index++, bit += width) {
            uint64_t bits;
            memcpy(&bits, bytes + bit / 8, sizeof bits);
            *values++ = block.base + (bits >> bit % 8 & mask);
        }
    }
}

void packed_free(struct packed *column)
{
    array_free(&column->blocks);
    array_free(&column->words);
    column->count = 0;
}

#include "base/radix_sort.h"

#include "base/parallel.h"

#define DIGIT_BITS 8
#define DIGITS (1U << DIGIT_BITS)
#define FEW 48
#define WORTH_THREADS 100000

static void insertion_sort(uint64_t *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t at = i;
        for (; at && items[at - 1] >> 32 > item >> 32; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Each item in turn is swapped to its place. Unlike following cycles, the swaps do not depend on
 * each other, so their cache misses overlap. What comes back is dealt with in a later round. */
static void partition(uint64_t *items, unsigned shift, size_t *next, const size_t *end)
{
    for (bool unsettled = true; unsettled;) {
        unsettled = false;
        for (unsigned digit = 0; digit < DIGITS; digit++) {
            for (size_t i = next[digit]; i < end[digit]; i++) {
                uint64_t item = items[i];
                uint64_t *place = &items[next[(item >> shift) % DIGITS]++];
                items[i] = *place;
                *place = item;
            }
            unsettled |= next[digit] < end[digit];
        }
    }
}

struct buckets {
    uint64_t *items;
    const size_t *end;
    unsigned shift;
};

static void sort_from_digit(uint64_t *items, size_t count, unsigned shift, unsigned threads);

/* NOLINTNEXTLINE(misc-no-recursion): one level for each of four digits */
static bool sort_bucket(void *context, unsigned worker, size_t digit, struct error *error)
{
    (void)worker, (void)error;
    const struct buckets *buckets = context;
    size_t start = digit ? buckets->end[digit - 1] : 0;
    sort_from_digit(buckets->items + start, buckets->end[digit] - start, buckets->shift, 1);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_from_digit(uint64_t *items, size_t count, unsigned shift, unsigned threads)
{
    if (count < FEW) {
        insertion_sort(items, count);
        return;
    }
    size_t next[DIGITS];
    size_t end[DIGITS] = {0};
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= items[i] ^ items[0];
    /* One key often fills a bucket, as when all objects refer to a few. */
    if (!(differences >> 32))
        return;
    shift = MIN(shift, MAX(64 - DIGIT_BITS - (unsigned)__builtin_clzll(differences), 32));
    for (size_t i = 0; i < count; i++)
        end[(items[i] >> shift) % DIGITS]++;
    for (size_t digit = 0, total = 0; digit < DIGITS; digit++) {
        next[digit] = total;
        end[digit] = total += end[digit];
    }
    partition(items, shift, next, end);
    struct buckets buckets = {items, end, MAX(shift - DIGIT_BITS, 32)};
    if (shift > 32 && threads > 1 && count >= WORTH_THREADS)
        parallel_for(threads, DIGITS, sort_bucket, &buckets, NULL);
    else
        for (size_t digit = 0; shift > 32 && digit < DIGITS; digit++)
            sort_bucket(&buckets, 0, digit, NULL);
}

void radix_sort_by_high_half(u64_array *items, uint32_t largest)
{
    radix_sort_on_threads(items, largest, 1);
}

void radix_sort_on_threads(u64_array *items, uint32_t largest, unsigned threads)
{
    unsigned shift = 32;
    while (largest >> (shift - 32) >= DIGITS)
        shift++;
    sort_from_digit(items->at, items->count, shift, threads);
}

size_t first_with_high_half(const u64_array *items, size_t begin, size_t end, uint32_t key)
{
    while (begin < end) {
        size_t middle = (begin + end) / 2;
        if (items->at[middle] >> 32 < key)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

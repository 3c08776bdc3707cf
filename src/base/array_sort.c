/* The C library's sort may take as much again as it is given, from malloc, which no budget bounds.
 * So it gets only short runs, and they are merged here. */
#include "base/array.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_RUN (2 * MIB)

struct sorting {
    size_t item_size;
    int (*compare)(const void *, const void *); /* NULL if it takes a context */
    int (*compare_with)(const void *, const void *, void *);
    void *context;
    ARRAY(char) spare; /* for half of the items, if they are more than one run */
};

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the count */
static void sort(const struct sorting *sorting, char *items, size_t count)
{
    const size_t size = sorting->item_size;
    if (count < 2)
        return;
    if (count * size <= LONGEST_RUN || !sorting->spare.count) {
        if (sorting->compare)
            qsort(items, count, size, sorting->compare);
        else
            qsort_r(items, count, size, sorting->compare_with, sorting->context);
        return;
    }
    size_t half = count / 2;
    char *right = items + half * size;
    sort(sorting, items, half);
    sort(sorting, right, count - half);
    const char *left = memcpy(sorting->spare.at, items, half * size);
    const char *left_end = left + half * size;
    for (const char *end = items + count * size; left < left_end && right < end; items += size) {
        int order = sorting->compare ? sorting->compare(left, right)
                                     : sorting->compare_with(left, right, sorting->context);
        memcpy(items, order <= 0 ? left : right, size);
        left += order <= 0 ? size : 0;
        right += order <= 0 ? 0 : size;
    }
    memcpy(items, left, (size_t)(left_end - left));
}

static void sort_with_spare(struct sorting sorting, void *items, size_t count)
{
    struct error ignored;
    if (count * sorting.item_size > LONGEST_RUN)
        (void)array_resize(&sorting.spare, count / 2 * sorting.item_size, &ignored);
    sort(&sorting, items, count);
    array_free(&sorting.spare);
}

void array_sort_items(struct array *array, size_t item_size,
                      int (*compare)(const void *, const void *))
{
    sort_with_spare((struct sorting){item_size, .compare = compare}, array->at, array->count);
}

void sort_items(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *, void *), void *context)
{
    sort_with_spare((struct sorting){item_size, .compare_with = compare, .context = context}, items,
                    count);
}

int compare_u32(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

int compare_u64(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

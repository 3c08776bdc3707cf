/* Growable typed arrays, and the one allocator behind every big array.
 *
 * A small array lives in malloc's memory. A big one is a mapping of its own on huge pages, which
 * costs nothing until it is touched and grows without copying. Once big arrays pass the budget,
 * further ones are mappings of unnamed files, which the kernel can write out.
 *
 * A zeroed array is empty and valid. Items that were never written are zero. */
#pragma once

#include "base/error.h"

enum array_backing { ARRAY_MALLOC, ARRAY_ANONYMOUS, ARRAY_SPILLED, ARRAY_BORROWED };

struct array {
    void *at;
    size_t count;
    size_t capacity;
    size_t bytes;
    enum array_backing backing;
    int spill_fd;
};

#define ARRAY(type)          \
    union {                  \
        struct array raw;    \
        struct {             \
            type *at;        \
            size_t count;    \
            size_t capacity; \
        };                   \
    }

typedef ARRAY(uint8_t) u8_array;
typedef ARRAY(uint32_t) u32_array;
typedef ARRAY(uint64_t) u64_array;

#define SCOPED_ARRAY SCOPED(array_free)

#define array_reserve(array, wanted, error)   \
    (LIKELY((wanted) <= (array)->capacity) || \
     array_grow(&(array)->raw, wanted, sizeof *(array)->at, error))

#define array_resize(array, wanted, error) \
    array_set_count(&(array)->raw, wanted, sizeof *(array)->at, error)

/* The item comes last because a compound literal has commas. */
#define array_push(array, error, ...)                   \
    (array_reserve(array, (array)->count + 1, error) && \
     ((array)->at[(array)->count] = (__VA_ARGS__), ++(array)->count))

#define array_append(array, items, added, error) \
    array_copy_in(&(array)->raw, items, added, sizeof *(array)->at, error)

/* An empty array may be NULL, to which not even 0 may be added. */
#define array_end(array) ((array)->count ? (array)->at + (array)->count : (array)->at)

#define array_sort(array, compare) array_sort_items(&(array)->raw, sizeof *(array)->at, compare)
#define array_sort_with(array, compare, context) \
    sort_items((array)->at, (array)->count, sizeof *(array)->at, compare, context)

bool array_grow(struct array *array, size_t wanted, size_t item_size, struct error *error);
bool array_set_count(struct array *array, size_t count, size_t item_size, struct error *error);
bool array_copy_in(struct array *array, const void *items, size_t added, size_t item_size,
                   struct error *error);
void array_sort_items(struct array *array, size_t item_size,
                      int (*compare)(const void *, const void *));

/* As qsort_r, but the memory that a large sort needs is an array's, and so may spill. */
void sort_items(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *, void *), void *context);

/* For `array_sort`. */
int compare_u32(const void *left, const void *right);
int compare_u64(const void *left, const void *right);

/* In an array sorted by a 32-bit member, the first row in which that is at least `key`. */
#define FIRST_ROW(table, row_type, member, key) \
    array_lower_bound(&(table).raw, sizeof(row_type), offsetof(row_type, member), key)
size_t array_lower_bound(const struct array *table, size_t row_size, size_t key_offset,
                         uint32_t key);

/* Makes the array a read-only view of memory that outlives it. */
void array_borrow(struct array *array, const void *items, size_t count);

/* The next three take the address of any ARRAY. */
void array_free(void *any_array);
void array_move(void *to, void *from);

/* Says that the coming phase does not use the array. If it is spilled it leaves resident memory;
 * its contents stay. */
void array_evict(const void *any_array);

/* Gives back the room past the last item. */
#define array_trim(array) array_trim_to(&(array)->raw, sizeof *(array)->at)
void array_trim_to(struct array *array, size_t item_size);

/* Gives back the memory under some items, whose values are then lost. */
#define array_discard(array, begin, end) \
    array_discard_bytes(&(array)->raw, (begin) * sizeof *(array)->at, (end) * sizeof *(array)->at)
void array_discard_bytes(const struct array *array, size_t first_byte, size_t end_byte);

/* Says that few of its items will be touched, so that each should not take a huge page. */
void array_use_sparsely(void *any_array);
void array_use_densely(void *any_array); /* takes that back */

/* Has the kernel supply the memory under some of an array's bytes now, so that a spare thread can
 * take the page faults off a busy one. The array must not grow meanwhile. */
void array_populate(const struct array *array, size_t first_byte, size_t end_byte);

/* Process-wide, as memory is. With no folder, arrays never spill. */
void array_set_budget(uint64_t bytes, const char *spill_folder);

/* Says that the work ahead may use so many bytes of arrays and mapped files. The further that is
 * past the budget, the sooner arrays spill, since what stays cannot make way later. */
void array_make_way(uint64_t bytes);

/* The same, of arrays alone. Fails if the disk has no room for them. */
bool array_expect(uint64_t bytes, struct error *error);

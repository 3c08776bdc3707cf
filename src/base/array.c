#include "base/array.h"

#include "base/os.h"
#include "base/private_file.h"
#include "base/quantity.h"
#include "base/resident.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)
#define LARGEST_SMALL_PAGE (64 * KIB)
#define SMALLEST_MAPPED MIB
#define FEWEST_ITEMS 8

static uint64_t whole_budget = UINT64_MAX;
static atomic_uint_fast64_t budget = UINT64_MAX; /* lower, once too much is expected */
static char spill_folder[PATH_MAX];
static atomic_uint_fast64_t anonymous_bytes;

void array_set_budget(uint64_t bytes, const char *folder)
{
    budget = whole_budget = folder ? bytes : UINT64_MAX;
    snprintf(spill_folder, sizeof spill_folder, "%s", folder ? folder : "");
}

void array_make_way(uint64_t bytes)
{
    if (bytes > whole_budget)
        budget =
            MIN(budget, (uint64_t)((double)whole_budget / (double)bytes * (double)whole_budget));
}

bool array_expect(uint64_t bytes, struct error *error)
{
    array_make_way(bytes);
    /* What is expected includes room that is never touched, so a little too much may still fit. */
    if (bytes / 2 <= whole_budget)
        return true;
    struct statvfs disk;
    if (!private_folder_create(spill_folder, error))
        return false;
    uint64_t room =
        statvfs(spill_folder, &disk) ? UINT64_MAX : (uint64_t)disk.f_bavail * disk.f_frsize;
    return room >= bytes - budget ||
           fail(error,
                "there is too little memory, so up to %s must spill to %s, which has %s free; set "
                "HOLDFAST_CACHE to a folder on another disk",
                readable_size(bytes - budget).text, spill_folder, readable_size(room).text);
}

static bool fail_allocation(size_t bytes, struct error *error)
{
    return fail_as(error, ERROR_MEMORY, OUT_OF_MEMORY ": cannot get another %zu MiB",
                   (size_t)(bytes / MIB + 1));
}

static bool grow_small(struct array *array, size_t bytes, struct error *error)
{
    char *grown = realloc(array->at, bytes);
    if (!grown)
        return fail_memory(error);
    memset(grown + array->bytes, 0, bytes - array->bytes);
    resident_note_allocation(bytes - array->bytes);
    array->at = grown;
    array->bytes = bytes;
    return true;
}

/* Maps `bytes` for an array that has either a mapping of the same backing or no memory. */
static bool remap(struct array *array, size_t bytes, struct error *error)
{
    bool spilled = array->backing == ARRAY_SPILLED;
    /* Blocks are claimed now, because a full disk found through a mapping is SIGBUS. */
    if (spilled && !os_allocate(array->spill_fd, bytes))
        return fail(error, "cannot spill to %s: %s", spill_folder, strerror(errno));

    if (spilled)
        resident_forget(array->at);
    int fd = spilled ? array->spill_fd : -1;
    void *mapping = array->at ? os_remap(array->at, fd, array->bytes, bytes) : os_map(fd, bytes);
    if (spilled && (mapping || array->at))
        resident_track(mapping ? mapping : array->at, mapping ? bytes : array->bytes, true);
    if (!mapping)
        return fail_allocation(bytes, error);
    if (!spilled) {
        os_advise(mapping, bytes, OS_HUGE_PAGES);
        anonymous_bytes += bytes - array->bytes;
        resident_reserve(anonymous_bytes);
    }
    array->at = mapping;
    array->bytes = bytes;
    return true;
}

static bool grow_with(enum array_backing backing, struct array *array, size_t bytes,
                      struct error *error)
{
    if (backing == array->backing)
        return remap(array, bytes, error);
    bool spill = backing == ARRAY_SPILLED;
    struct array moved = {.count = array->count, .backing = backing};
    if (spill && !private_file_unnamed(spill_folder, &moved.spill_fd, error))
        return false;
    if (!remap(&moved, bytes, error)) {
        if (spill)
            close(moved.spill_fd);
        return false;
    }
    if (array->bytes)
        memcpy(moved.at, array->at, array->bytes);
    array_move(array, &moved);
    return true;
}

static bool grow_big(struct array *array, size_t bytes, struct error *error)
{
    size_t own = array->backing == ARRAY_ANONYMOUS ? array->bytes : 0;
    /* The smallest are mostly buffers, which any system call must be able to use. */
    bool may_spill = bytes > HUGE_PAGE || resident_limit_in_force() == UINT64_MAX;
    bool spill =
        array->backing == ARRAY_SPILLED || (may_spill && anonymous_bytes - own + bytes > budget);
    /* The budget counts room that may never be touched, so with no disk memory may still do. */
    return (spill && grow_with(ARRAY_SPILLED, array, bytes, error)) ||
           grow_with(ARRAY_ANONYMOUS, array, bytes, error);
}

bool array_grow(struct array *array, size_t wanted, size_t item_size, struct error *error)
{
    size_t items = MAX(wanted, MAX(array->capacity * 2, FEWEST_ITEMS));
    size_t bytes = 0;
    if (__builtin_mul_overflow(items, item_size, &bytes) || bytes > SIZE_MAX / 4)
        return fail_memory(error);
    bool small = array->backing == ARRAY_MALLOC && bytes < SMALLEST_MAPPED;
    if (small ? !grow_small(array, bytes, error)
              : !grow_big(array, round_up(bytes, HUGE_PAGE), error))
        return false;
    array->capacity = array->bytes / item_size;
    return true;
}

bool array_set_count(struct array *array, size_t count, size_t item_size, struct error *error)
{
    bool is_new = !array->at;
    if (count > array->capacity && !array_grow(array, count, item_size, error))
        return false;
    array->count = count;
    /* An array that is made at its full size would take a whole huge page for a short tail. */
    if (is_new && array->backing == ARRAY_ANONYMOUS &&
        array->bytes - count * item_size > HUGE_PAGE / 2)
        array_trim_to(array, item_size);
    return true;
}

bool array_copy_in(struct array *array, const void *items, size_t added, size_t item_size,
                   struct error *error)
{
    size_t before = array->count;
    if (!array_set_count(array, before + added, item_size, error))
        return false;
    if (added)
        memcpy((char *)array->at + before * item_size, items, added * item_size);
    return true;
}

void array_borrow(struct array *array, const void *items, size_t count)
{
    array_free(array);
    *array = (struct array){.at = (void *)items, .count = count, .backing = ARRAY_BORROWED};
}

void array_free(void *any_array)
{
    struct array *array = any_array;
    switch (array->backing) {
    case ARRAY_MALLOC:
        free(array->at);
        break;
    case ARRAY_ANONYMOUS:
        munmap(array->at, array->bytes);
        anonymous_bytes -= array->bytes;
        resident_reserve(anonymous_bytes);
        break;
    case ARRAY_SPILLED:
        resident_forget(array->at);
        munmap(array->at, array->bytes);
        close(array->spill_fd);
        break;
    case ARRAY_BORROWED:
        break;
    }
    *array = (struct array){0};
}

void array_move(void *to, void *from)
{
    array_free(to);
    *(struct array *)to = *(struct array *)from;
    *(struct array *)from = (struct array){0};
}

void array_evict(const void *any_array)
{
    const struct array *array = any_array;
    if (array->backing == ARRAY_SPILLED)
        resident_evict(array->at, array->bytes);
}

void array_trim_to(struct array *array, size_t item_size)
{
    size_t bytes = round_up(array->count * item_size + 1, LARGEST_SMALL_PAGE);
    bool is_mapped = array->backing == ARRAY_ANONYMOUS || array->backing == ARRAY_SPILLED;
    struct error ignored;
    if (!is_mapped || bytes >= array->bytes || !remap(array, bytes, &ignored))
        return;
    array->capacity = bytes / item_size;
    if (array->backing == ARRAY_SPILLED)
        (void)!ftruncate(array->spill_fd, (off_t)bytes);
}

void array_discard_bytes(const struct array *array, size_t first_byte, size_t end_byte)
{
    first_byte = round_up(first_byte, HUGE_PAGE);
    end_byte -= end_byte % HUGE_PAGE;
    if (first_byte < end_byte && array->backing == ARRAY_ANONYMOUS)
        os_advise((char *)array->at + first_byte, end_byte - first_byte, OS_DISCARD);
    if (first_byte < end_byte && array->backing == ARRAY_SPILLED)
        resident_evict((char *)array->at + first_byte, end_byte - first_byte);
}

void array_use_sparsely(void *any_array)
{
    const struct array *array = any_array;
    if (array->backing == ARRAY_ANONYMOUS)
        os_advise(array->at, array->bytes, OS_SMALL_PAGES);
}

void array_use_densely(void *any_array)
{
    const struct array *array = any_array;
    if (array->backing == ARRAY_ANONYMOUS) {
        os_advise(array->at, array->bytes, OS_HUGE_PAGES);
        os_advise(array->at, array->bytes, OS_MERGE_PAGES);
    }
}

void array_populate(const struct array *array, size_t first_byte, size_t end_byte)
{
    first_byte = round_up(first_byte, HUGE_PAGE);
    end_byte = MIN(round_up(end_byte, HUGE_PAGE), array->bytes);
    if (array->backing == ARRAY_ANONYMOUS && first_byte < end_byte)
        os_advise((char *)array->at + first_byte, end_byte - first_byte, OS_POPULATE);
}

size_t array_lower_bound(const struct array *table, size_t row_size, size_t key_offset,
                         uint32_t key)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        uint32_t found;
        memcpy(&found, (const char *)table->at + middle * row_size + key_offset, sizeof found);
        if (found < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

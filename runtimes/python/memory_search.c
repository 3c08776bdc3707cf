/* glibc's chunks follow each other, and each begins with two words: one that belongs to the chunk
 * before, and its own size with three flags. A run of them is believed only if it ends exactly
 * where its heap does. This file calls no malloc, which would change what it is reading. */
#include "python/memory_search.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_HEADER (2 * sizeof(size_t))
#define PREVIOUS_IN_USE 1U
#define IS_MAPPED 2U
#define FLAGS 7U

/* The heap of another thread's arena is aligned, and has its length in its third word. Its chunks
 * follow a header whose size differs between releases. */
#define HEAP_ALIGNMENT ((size_t)64 << 20)
#define LONGEST_HEAP_HEADER 4096

#define LARGEST_MAPPING ((size_t)1 << 40) /* a larger one is a sanitizer's shadow */
#define MAPS_BYTES ((size_t)16 << 20)
#define MOST_FOUND ((size_t)1 << 24)
#define PAGES_AT_ONCE 4096

struct search {
    size_t small, page;
    bool (*is_pool)(const void *page);
    struct found_block *found;
    size_t count;
};

static void *reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void add(struct search *search, char *at, size_t size) // NOLINT(*-non-const-parameter)
{
    if (search->count < MOST_FOUND - 1 && (!size || size > search->small))
        search->found[search->count++] = (struct found_block){at, size};
}

__attribute__((no_sanitize("address"))) static size_t word_at(const char *address, size_t index)
{
    return ((const size_t *)address)[index];
}

/* The last chunk is what has not been handed out. */
static bool add_chunks(struct search *search, char *chunk, const char *end)
{
    size_t before = search->count;
    for (size_t size; (size_t)(end - chunk) >= CHUNK_HEADER; chunk += size) {
        size = word_at(chunk, 1) & ~(size_t)FLAGS;
        if (!size || size % CHUNK_HEADER || size > (size_t)(end - chunk))
            break;
        /* A full heap ends with a header that has no size. */
        if (chunk + size == end ||
            (chunk + size + CHUNK_HEADER == end && word_at(chunk + size, 1) <= FLAGS))
            return true;
        if (word_at(chunk + size, 1) & PREVIOUS_IN_USE)
            add(search, chunk + CHUNK_HEADER, size - sizeof size);
    }
    search->count = before;
    return false;
}

/* These two give how many bytes they have accounted for, if any. */
static size_t add_arena_heap(struct search *search, char *heap, size_t room)
{
    size_t length = (uintptr_t)heap % HEAP_ALIGNMENT ? 0 : word_at(heap, 2);
    if (length && length <= room && length % search->page == 0)
        for (size_t header = 2 * CHUNK_HEADER; header < LONGEST_HEAP_HEADER; header += CHUNK_HEADER)
            if (add_chunks(search, heap + header, heap + length))
                return length;
    return 0;
}

static size_t add_mapped_chunk(struct search *search, char *chunk, size_t room)
{
    size_t size = word_at(chunk, 1) - IS_MAPPED;
    if (word_at(chunk, 0) || !size || size % search->page || size > room)
        return 0;
    add(search, chunk + CHUNK_HEADER, size - CHUNK_HEADER);
    return size;
}

/* Pages that were never touched are left so. */
static void search_pages(struct search *search, char *at, const char *end)
{
    unsigned char is_resident[PAGES_AT_ONCE];
    for (char *first = NULL; at < end;) {
        size_t room = (size_t)(end - at), most = PAGES_AT_ONCE * search->page, taken = 0;
        if ((!first || (size_t)(at - first) >= most) &&
            mincore(first = at, room < most ? room : most, is_resident) != 0)
            return;
        if (is_resident[(size_t)(at - first) / search->page] & 1 &&
            !(taken = add_arena_heap(search, at, room)) &&
            !(taken = add_mapped_chunk(search, at, room)) && search->is_pool(at))
            add(search, at, 0);
        at += taken ? taken : search->page;
    }
}

struct region {
    char *begin, *end;
    bool is_main_heap;
};

static void search_region(struct search *search, struct region region)
{
    if (!region.begin)
        return;
    if (region.is_main_heap)
        add_chunks(search, region.begin, region.end);
    else if ((size_t)(region.end - region.begin) < LARGEST_MAPPING)
        search_pages(search, region.begin, region.end);
}

/* "7f00-7f80 rw-p 00000000 00:00 0    [heap]". The kernel may show one region as several. */
static void search_mappings(struct search *search, char *maps)
{
    struct region region = {0};
    for (char *line; (line = strsep(&maps, "\n")) && *line;) {
        char *begin = (char *)strtoul(line, &line, 16), *end = (char *)strtoul(line + 1, &line, 16);
        bool is_main_heap = strstr(line, " [heap]");
        if (strncmp(line, " rw-p", strlen(" rw-p")) != 0 || strchr(line, '/'))
            continue;
        if (begin != region.end || is_main_heap != region.is_main_heap) {
            search_region(search, region);
            region.begin = begin;
        }
        region = (struct region){region.begin, end, is_main_heap};
    }
    search_region(search, region);
}

/* Both reservations are in the list of mappings, so neither is given back. */
const struct found_block *search_memory(size_t small, bool (*is_pool)(const void *page))
{
    char *maps = reserve(MAPS_BYTES);
    struct search search = {small, (size_t)getpagesize(), is_pool,
                            .found = reserve(MOST_FOUND * sizeof *search.found)};
    int fd = maps && search.found ? open("/proc/self/maps", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    size_t length = 0;
    for (ssize_t more; (more = read(fd, maps + length, MAPS_BYTES - 1 - length)) > 0;)
        length += (size_t)more;
    close(fd);
    search_mappings(&search, maps);
    return search.found;
}

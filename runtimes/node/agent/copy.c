#include "node/agent/copy.h"

#include "common/frozen_copy.h"
#include "node/agent/confinement.h"
#include "node/agent/heap.h"
#include "node/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct range {
    uintptr_t start;
    uintptr_t end;
};

struct ranges {
    struct range *at;
    size_t count;
    size_t capacity;
};

struct special_mappings {
    struct ranges unforked; /* V8 keeps its heap from the children of child_process */
    struct ranges shared;   /* what the copy wrote there would reach the program, or a file */
};

static bool add_range(struct ranges *ranges, struct range range)
{
    if (ranges->count == ranges->capacity) {
        size_t capacity = 2 * ranges->capacity + 64;
        struct range *larger = realloc(ranges->at, capacity * sizeof range);
        if (!larger)
            return false;
        *ranges = (struct ranges){larger, ranges->count, capacity};
    }
    ranges->at[ranges->count++] = range;
    return true;
}

/* Not strtoull, which a new glibc's headers turn into a function that an old one lacks. */
static const char *read_address(const char *text, uintptr_t *address)
{
    static const char DIGITS[] = "0123456789abcdef";
    *address = 0;
    for (const char *digit; *text && (digit = strchr(DIGITS, *text)); text++)
        *address = *address << 4 | (uintptr_t)(digit - DIGITS);
    return text;
}

/* A mapping's first line begins with its range, and its last has its flags. */
static bool read_mappings(struct special_mappings *mappings)
{
    FILE *file = fopen("/proc/self/smaps", "re");
    char *line = NULL;
    size_t capacity = 0;
    struct range range = {0};
    bool is_read = file != NULL;
    while (is_read && getdelim(&line, &capacity, '\n', file) > 0) {
        uintptr_t start = 0;
        const char *rest = read_address(line, &start);
        if (*rest == '-') {
            range.start = start;
            read_address(rest + 1, &range.end);
        } else if (strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0) {
            bool is_shared = strstr(line, " sh ");
            if (is_shared || strstr(line, " dc "))
                is_read = add_range(is_shared ? &mappings->shared : &mappings->unforked, range);
        }
    }
    free(line);
    if (file) {
        is_read = is_read && !ferror(file);
        fclose(file);
    }
    return is_read;
}

static void advise(const struct ranges *ranges, int advice)
{
    for (const struct range *range = ranges->at; range < ranges->at + ranges->count; range++)
        madvise((void *)range->start, range->end - range->start, advice);
}

static bool replace_with_zeros(const struct ranges *ranges)
{
    for (const struct range *range = ranges->at; range < ranges->at + ranges->count; range++)
        if (mmap((void *)range->start, range->end - range->start, PROT_READ | PROT_WRITE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
            return false;
    return true;
}

static pid_t fork_with(const struct special_mappings *mappings, int output, int lifeline)
{
    advise(&mappings->unforked, MADV_DOFORK);
    pid_t copy = frozen_copy_fork(lifeline, output);
    if (copy == 0) {
        if (!replace_with_zeros(&mappings->shared) || !confine_copy(output))
            frozen_copy_exit(COPY_UNCONFINED);
        frozen_copy_exit(heap_write(output, true) ? COPY_FAILED : COPY_WROTE);
    }
    int cause = errno;
    advise(&mappings->unforked, MADV_DONTFORK);
    errno = cause;
    return copy;
}

pid_t copy_begin(int output, int lifeline)
{
    struct special_mappings mappings = {0};
    pid_t copy = read_mappings(&mappings) ? fork_with(&mappings, output, lifeline) : -1;
    int cause = errno;
    free(mappings.unforked.at);
    free(mappings.shared.at);
    errno = cause;
    return copy;
}

#include "base/resident.h"

#include "base/os.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_MAPPINGS 1024

/* Each open piece may split a mapping in three, and Linux allows some 65,000 of those. */
#define MOST_PIECES 16384
#define SMALLEST_PIECE (256 * KIB)

/* For the program and its libraries, and what is allocated between two measurements. */
#define LEAST_MARGIN (24 * MIB)
#define FAULTS_A_MEASUREMENT 32
#define BYTES_A_MEASUREMENT MIB

/* So many in a row at one address are not for want of opening it. */
#define MOST_REPEATS 1000

struct span {
    char *at;
    size_t bytes;
    int access;
};

static struct {
    uint64_t limit;
    size_t piece;
    struct sigaction usual; /* for a fault that is a crash */

    /* No thread touches a tracked mapping while it holds this, so a fault may take it. */
    pthread_mutex_t lock;
    struct span mappings[MOST_MAPPINGS];
    size_t mapping_count;
    struct span open[MOST_PIECES]; /* a ring, from the oldest */
    size_t oldest;
    size_t open_count;
    size_t most_open;
    uint64_t reserved;
    uint64_t faults;
} state;

static struct span *open_piece(size_t age)
{
    return &state.open[(state.oldest + age) % MOST_PIECES];
}

static void close_span(const struct span *span)
{
    mprotect(span->at, span->bytes, PROT_NONE);
    os_advise(span->at, span->bytes, OS_EVICT);
}

static void close_down_to(size_t count)
{
    for (; state.open_count > count; state.open_count--) {
        close_span(open_piece(0));
        state.oldest++;
    }
}

/* If other memory takes nearly all, the work still has to go on. */
static void measure_room(void)
{
    uint64_t measured = os_private_memory();
    uint64_t taken = MAX(measured, state.reserved) + MAX(LEAST_MARGIN, state.limit / 16);
    state.most_open = MAX(state.limit - MIN(taken, state.limit), state.limit / 8) / state.piece;
    close_down_to(state.most_open);
}

static bool open_around(const char *address)
{
    const struct span *mapping = state.mappings;
    const struct span *end = mapping + state.mapping_count;
    while (mapping < end && (uintptr_t)address - (uintptr_t)mapping->at >= mapping->bytes)
        mapping++;
    if (mapping == end)
        return false;
    if (state.faults++ % FAULTS_A_MEASUREMENT == 0)
        measure_room();
    close_down_to(state.most_open - 1);
    size_t offset = (size_t)(address - mapping->at) / state.piece * state.piece;
    struct span *piece = open_piece(state.open_count++);
    *piece = (struct span){mapping->at + offset, MIN(state.piece, mapping->bytes - offset),
                           mapping->access};
    return mprotect(piece->at, piece->bytes, piece->access) == 0;
}

static void on_fault(int number, siginfo_t *fault, void *context)
{
    static _Thread_local const void *last;
    static _Thread_local unsigned repeats;
    (void)context;
    int cause = errno;
    bool opened = false;
    repeats = fault->si_addr == last ? repeats + 1 : 0;
    last = fault->si_addr;
    if (fault->si_code == SEGV_ACCERR && repeats < MOST_REPEATS) {
        pthread_mutex_lock(&state.lock);
        opened = open_around(fault->si_addr);
        pthread_mutex_unlock(&state.lock);
    }
    /* A real fault then comes again by itself. */
    if (!opened && sigaction(number, &state.usual, NULL) == 0 && fault->si_code <= 0)
        raise(number);
    errno = cause;
}

void resident_limit(uint64_t bytes)
{
    if (state.limit || !os_private_memory())
        return;
    state.limit = bytes;
    for (state.piece = SMALLEST_PIECE; bytes / state.piece > MOST_PIECES;)
        state.piece *= 2;
    pthread_mutex_init(&state.lock, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
              &state.usual);
}

uint64_t resident_limit_in_force(void)
{
    return state.limit ? state.limit : UINT64_MAX;
}

void resident_track(void *mapping, size_t bytes, bool is_writable)
{
    if (!state.limit)
        return;
    struct span span = {mapping, bytes, PROT_READ | (is_writable ? PROT_WRITE : 0)};
    pthread_mutex_lock(&state.lock);
    if (state.mapping_count < MOST_MAPPINGS) {
        state.mappings[state.mapping_count++] = span;
        close_span(&span);
    }
    pthread_mutex_unlock(&state.lock);
}

static void close_within(const char *at, size_t bytes)
{
    size_t kept = 0;
    for (size_t age = 0; age < state.open_count; age++) {
        const struct span *piece = open_piece(age);
        if ((uintptr_t)piece->at - (uintptr_t)at < bytes)
            close_span(piece);
        else
            *open_piece(kept++) = *piece;
    }
    state.open_count = kept;
}

void resident_forget(const void *mapping)
{
    if (!state.limit)
        return;
    pthread_mutex_lock(&state.lock);
    for (size_t i = 0; i < state.mapping_count; i++) {
        if (state.mappings[i].at != mapping)
            continue;
        close_within(mapping, state.mappings[i].bytes);
        state.mappings[i] = state.mappings[--state.mapping_count];
    }
    pthread_mutex_unlock(&state.lock);
}

void resident_evict(char *at, size_t bytes)
{
    if (!state.limit) {
        os_advise(at, bytes, OS_EVICT);
        return;
    }
    pthread_mutex_lock(&state.lock);
    close_within(at, bytes);
    pthread_mutex_unlock(&state.lock);
}

void resident_reserve(uint64_t bytes)
{
    if (!state.limit)
        return;
    pthread_mutex_lock(&state.lock);
    bool has_grown = bytes > state.reserved;
    state.reserved = bytes;
    if (has_grown)
        measure_room();
    pthread_mutex_unlock(&state.lock);
}

void resident_note_allocation(size_t bytes)
{
    static _Thread_local uint64_t unmeasured;
    if (!state.limit || (unmeasured += bytes) < BYTES_A_MEASUREMENT)
        return;
    unmeasured = 0;
    pthread_mutex_lock(&state.lock);
    measure_room();
    pthread_mutex_unlock(&state.lock);
}

/* The kernel stops at the first closed piece, and fails only if that is the first of all. */
static bool opens_start(ssize_t result, const volatile char *bytes)
{
    if (result >= 0 || errno != EFAULT || !state.limit)
        return false;
    (void)*bytes;
    return true;
}

ssize_t resident_pread(int fd, void *bytes, size_t size, uint64_t offset)
{
    ssize_t got = 0;
    do
        got = pread(fd, bytes, size, (off_t)offset);
    while (opens_start(got, bytes));
    return got;
}

ssize_t resident_pwrite(int fd, const void *bytes, size_t size, uint64_t offset)
{
    ssize_t written = 0;
    do
        written = pwrite(fd, bytes, size, (off_t)offset);
    while (opens_start(written, bytes));
    return written;
}

/* stdio hands a long run straight to the kernel, so it gets a copy. */
bool resident_fwrite(FILE *out, const char *bytes, size_t size)
{
    if (!state.limit)
        return fwrite(bytes, 1, size, out) == size;
    char copy[16 * KIB];
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = MIN(size - done, sizeof copy);
        if (fwrite(memcpy(copy, bytes + done, part), 1, part, out) != part)
            return false;
    }
    return true;
}

#include "base/resident.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_MAPPINGS 1024
#define PIECE (2 * MIB)
#define LOOK_MICROSECONDS 250
#define TURN_NANOSECONDS 100000

/* What the other threads may fault in before the watcher's next look has had its effect. */
#define LEAST_MARGIN (48 * MIB)

static struct {
    pthread_mutex_t lock;
    struct mapping {
        char *at;
        size_t bytes;
    } mappings[MOST_MAPPINGS];
    size_t count;
    size_t hand; /* the next piece to go is in this mapping, at this offset */
    size_t offset;
    uint64_t goal;
    uint64_t margin;
    int statm;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER};

void resident_track(void *mapping, size_t bytes)
{
    pthread_mutex_lock(&watch.lock);
    if (watch.count < MOST_MAPPINGS)
        watch.mappings[watch.count++] = (struct mapping){mapping, bytes};
    pthread_mutex_unlock(&watch.lock);
}

void resident_forget(const void *mapping)
{
    pthread_mutex_lock(&watch.lock);
    for (size_t i = 0; i < watch.count; i++)
        if (watch.mappings[i].at == mapping)
            watch.mappings[i] = watch.mappings[--watch.count];
    pthread_mutex_unlock(&watch.lock);
}

static uint64_t resident_bytes(void)
{
    char text[128] = "";
    const char *second =
        pread(watch.statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

/* At most once round, since what is left may not be theirs. */
static void unmap_pieces(void)
{
    pthread_mutex_lock(&watch.lock);
    uint64_t now = 0;
    for (size_t passed = 0; passed <= watch.count && (now = resident_bytes()) > watch.goal;) {
        /* One fault may map as much as a piece, so a piece at a time can fall behind. */
        size_t piece = now > watch.goal + watch.margin / 4 ? watch.goal : PIECE;
        const struct mapping *mapping = &watch.mappings[watch.hand];
        if (watch.hand < watch.count && watch.offset < mapping->bytes) {
            madvise(mapping->at + watch.offset, MIN(piece, mapping->bytes - watch.offset),
                    MADV_DONTNEED);
            watch.offset += piece;
            continue;
        }
        watch.hand = watch.hand + 1 < watch.count ? watch.hand + 1 : 0;
        watch.offset = 0;
        passed++;
    }
    pthread_mutex_unlock(&watch.lock);
}

/* A thread that asks for short turns gets the next one, even when every core is busy. Before
 * Linux 6.12 this does nothing, and a thread that has slept goes first anyway. */
static void ask_for_short_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
              .runtime = TURN_NANOSECONDS};
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *keep_watch(void *unused)
{
    ask_for_short_turns();
    for (;; usleep(LOOK_MICROSECONDS))
        unmap_pieces();
    return unused;
}

bool resident_limit(uint64_t bytes, struct error *error)
{
    watch.margin = MIN(bytes / 2, MAX(bytes / 8, LEAST_MARGIN));
    watch.goal = (bytes - watch.margin) / PIECE * PIECE;
    if ((watch.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC)) < 0)
        return fail(error, "/proc/self/statm: %s", strerror(errno));
    /* Signals are for the threads that wait for them. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, keep_watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return (!failure && pthread_detach(thread) == 0) ||
           fail(error, "cannot start a thread to keep to --memory: %s", strerror(failure));
}

#include "base/resident.h"

#include "base/os.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define MOST_MAPPINGS 1024
#define PIECE (2 * MIB)
#define LOOK_MICROSECONDS 250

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

/* At most once round, since what is left may not be theirs. */
static void unmap_pieces(void)
{
    pthread_mutex_lock(&watch.lock);
    uint64_t now = 0;
    for (size_t passed = 0; passed <= watch.count && (now = os_resident_memory()) > watch.goal;) {
        /* One fault may map as much as a piece, so a piece at a time can fall behind. */
        size_t piece = now > watch.goal + watch.margin / 4 ? watch.goal : PIECE;
        const struct mapping *mapping = &watch.mappings[watch.hand];
        if (watch.hand < watch.count && watch.offset < mapping->bytes) {
            os_advise(mapping->at + watch.offset, MIN(piece, mapping->bytes - watch.offset),
                      OS_EVICT);
            watch.offset += piece;
            continue;
        }
        watch.hand = watch.hand + 1 < watch.count ? watch.hand + 1 : 0;
        watch.offset = 0;
        passed++;
    }
    pthread_mutex_unlock(&watch.lock);
}

static void *keep_watch(void *unused)
{
    os_prefer_short_turns();
    for (;; usleep(LOOK_MICROSECONDS))
        unmap_pieces();
    return unused;
}

bool resident_limit(uint64_t bytes, struct error *error)
{
    watch.margin = MIN(bytes / 2, MAX(bytes / 8, LEAST_MARGIN));
    watch.goal = (bytes - watch.margin) / PIECE * PIECE;
    if (!os_resident_memory())
        return true;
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

/* Watches a frozen copy of a program (common/frozen_copy.h), and ends it before it can do harm.
 *
 * The copy shares the program's pages, so memory is spent as either of them writes. A thread looks
 * at what is left, in the machine and in the program's control groups, and cuts the lifeline while
 * there is still a reserve. It does the same if the copy stalls. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

/* Whether there is room for a copy that will itself take `needed` bytes. The message says what is
 * short, as a clause: "only 40 MiB of memory is left ...". */
bool copy_has_room(pid_t program, uint64_t needed, struct error *error);

struct copy_watch {
    /* The caller sets these. */
    pid_t program;
    unsigned silent_seconds; /* of processor time that the copy may spend without progress */
    bool never_sleeps;       /* so that a short sleep shows it to be waiting for a lock for ever */

    /* The caller may change these while the copy runs. */
    atomic_uint_fast64_t progress; /* anything that grows, such as the bytes received */
    atomic_bool is_waiting_for_us; /* so that its standing still is no stall */

    _Atomic pid_t copy; /* 0 until it has begun */
    bool has_stalled;   /* which is why the watch gave up; another copy may fare better */
    bool is_running;
    int lifeline;
    pthread_t thread;
    struct error reason;
};

/* The copy's id comes with its greeting, but only if that is sent after this call. Sets errno. */
bool ask_for_senders(int socket);

/* Takes over our end of the lifeline, and calls `ask_for_senders` on it. `watch` is zeroed but for
 * the above. */
bool copy_watch_start(struct copy_watch *watch, int lifeline, struct error *error);

/* Kills the copy if it is still there. Fails, with a clause that says why, if the watch had already
 * given up on it. It may be called on a watch that never started, and more than once. */
bool copy_watch_stop(struct copy_watch *watch, struct error *error);

/* The same, for SCOPED. */
void copy_watch_free(struct copy_watch *watch);

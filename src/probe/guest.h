/* Manners in someone else's process: no signals raised, no errno changed, no locks left held. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>
#include <sys/uio.h>

struct stream;

#define NO_TICKET UINT64_MAX

struct guest_thread {
    uint64_t ticket; /* of the recording that `stream` belongs to */
    struct stream *stream;
    uint64_t serial; /* unlike a thread id, never used again; 0 until it records */
    bool busy;       /* it is inside the probe, so a further call comes from a signal handler */
    bool listening;  /* it is inside a hub, which may be running listeners */
    bool forking;    /* it holds every lock, for the sake of a fork */
};

/* glibc keeps room for a few such bytes even in libraries that come by dlopen. */
#ifdef __GLIBC__
#define QUICK_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define QUICK_THREAD_LOCAL _Thread_local
#endif

extern QUICK_THREAD_LOCAL struct guest_thread this_thread;

HOT_INLINE void guest_set_busy(bool busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Covers anything that takes a lock or calls the kernel. */
struct guest_visit {
    int saved_errno; /* set it to hand an error number to the caller */
    int cancel_state;
    bool nested; /* the thread was busy already, and may hold any lock */
};

struct guest_visit guest_enter(void);
void guest_leave(const struct guest_visit *visit);

#define GUEST_VISIT(name) \
    SCOPED(guest_leave) __attribute__((unused)) struct guest_visit name = guest_enter()

/* Writes all the parts, which it uses up, without SIGXFSZ or SIGPIPE. An offset of -1 is the
 * descriptor's own. Returns 0 or an error number. */
int guest_write(int fd, struct iovec *parts, int count, int64_t offset);

/* Writes "holdfast: SUBJECT: WHAT: CAUSE" to standard error. */
void guest_warn(const char *subject, const char *what, int error_number);

/* Returns how many bytes it read, which is 0 on any failure. */
size_t guest_read_file(const char *path, void *bytes, size_t most);

/* Zeroed memory that costs nothing until it is touched, or NULL. The runtime may be recording from
 * inside malloc, so that is never used on the way to an event. */
void *guest_map(size_t size);
void guest_unmap(void *memory, size_t size);

static inline size_t size_of_parts(const struct iovec *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    return size;
}

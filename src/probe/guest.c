#include "probe/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

QUICK_THREAD_LOCAL struct guest_thread this_thread = {.ticket = NO_TICKET};

struct guest_visit guest_enter(void)
{
    struct guest_visit visit = {.saved_errno = errno, .nested = this_thread.busy};
    guest_set_busy(true);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
    return visit;
}

void guest_leave(const struct guest_visit *visit)
{
    guest_set_busy(visit->nested);
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->saved_errno;
}

static int write_parts(int fd, struct iovec *parts, int count, int64_t offset)
{
    while (count) {
        ssize_t wrote = offset < 0 ? writev(fd, parts, count) : pwritev(fd, parts, count, offset);
        if (wrote < 0 && errno == EINTR)
            continue;
        if (wrote <= 0)
            return wrote ? errno : EIO;
        offset += offset < 0 ? 0 : wrote;
        size_t done = (size_t)wrote;
        for (; count && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
    return 0;
}

/* Both signals go to the thread that wrote, so it can block them and then take them back. One that
 * the program had pending already is left for it. */
int guest_write(int fd, struct iovec *parts, int count, int64_t offset)
{
    sigset_t signals, before, pending;
    sigemptyset(&signals);
    sigemptyset(&pending);
    sigaddset(&signals, SIGXFSZ);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    if (sigismember(&before, SIGXFSZ) || sigismember(&before, SIGPIPE))
        sigpending(&pending);

    int failure = write_parts(fd, parts, count, offset);
    int raised = failure == EFBIG ? SIGXFSZ : failure == EPIPE ? SIGPIPE : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

void guest_warn(const char *subject, const char *what, int error_number)
{
    const char *words[] = {"holdfast: ",
                           subject,
                           ": ",
                           what,
                           error_number ? ": " : "",
                           error_number ? strerror(error_number) : "",
                           "\n"};
    struct iovec parts[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        parts[i] = (struct iovec){(char *)words[i], strlen(words[i])};
    guest_write(STDERR_FILENO, parts, COUNT_OF(parts), -1);
}

size_t guest_read_file(const char *path, void *bytes, size_t most)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    size_t size = 0;
    for (ssize_t got; size < most && (got = read(fd, (char *)bytes + size, most - size)) > 0;)
        size += (size_t)got;
    close(fd);
    return size;
}

void *guest_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void guest_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

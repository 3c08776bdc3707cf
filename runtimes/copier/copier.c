/* See protocol.h. */
#include "copier/protocol.h"

#include "common/descriptor_passing.h"
#include "common/frozen_copy.h"
#include "python/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/wait.h>
#include <time.h>

#define PICK_UP_MILLISECONDS 5000 /* for which a copy waits for Holdfast */
#define LINGER_SECONDS 1          /* so that Holdfast can read why there is no copy */

static uint64_t now(void)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* As common/channel.h has it. */
static void send_failure(const char *why)
{
    static const char HEAD[] = "\2" PYTHON_NOT_LOADED;
    size_t length = 0;
    while (why[length++])
        continue;
    syscall(SYS_write, COPY_CHANNEL, HEAD, sizeof HEAD);
    syscall(SYS_write, COPY_CHANNEL, why, length);
}

static void load_binding(struct copier *copier, int file)
{
    char path[] = "/proc/self/fd/?";
    path[sizeof path - 2] = (char)('0' + file);
    void *binding = copier->thread.dlopen(path, RTLD_NOW);
    if (!binding || !(copier->serve = copier->thread.dlsym(binding, PYTHON_SERVE_COPY_NAME)))
        send_failure(copier->thread.dlerror());
}

static _Noreturn void be_copy(struct copier *copier)
{
    int ends[2];
    frozen_copy_stand_aside(-1, -1);
    for (int i = 0; i < 2; i++)
        if (syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends) != 0)
            frozen_copy_exit(1);
    copier->stage = COPIER_IS_COPY;
    if (syscall(SYS_poll, &(struct pollfd){COPY_CHANNEL, POLLIN, 0}, 1, PICK_UP_MILLISECONDS) <= 0)
        frozen_copy_exit(1);
    syscall(SYS_close, FAR_LIFELINE);
    syscall(SYS_close, FAR_CHANNEL);
    frozen_copy_hold_lifeline(COPY_LIFELINE);
    int file = receive_descriptor(COPY_CHANNEL);
    if (!copier->serve)
        load_binding(copier, file);
    if (copier->serve)
        copier->serve(COPY_CHANNEL);
    frozen_copy_exit(0);
}

/* Gives the copy's id, or a negative errno. */
static long fork_with_gil(struct copier *copier)
{
    uint64_t asked = now();
    int state = copier->PyGILState_Ensure();
    uint64_t start = now();
    long copy = start - asked < copier->patience ? syscall(SYS_clone, 0, 0, 0, 0, 0) : -ETIMEDOUT;
    if (copy == 0)
        be_copy(copier);
    copier->pause = now() - start;
    copier->PyGILState_Release(state);
    return copy;
}

void injected_work(struct injected_thread *thread)
{
    struct copier *copier = (struct copier *)thread;
    long copy = copier->Py_IsInitialized() ? fork_with_gil(copier) : 0;
    copier->copy = (int32_t)copy;
    copier->failure = (int32_t)-copy;
    copier->stage = copy > 0 ? COPIER_FORKED : copy ? COPIER_REFUSED : COPIER_NO_PYTHON;
    if (copy <= 0)
        syscall(SYS_nanosleep, &(struct timespec){LINGER_SECONDS, 0}, NULL);
    while (copy > 0 && syscall(SYS_wait4, copy, NULL, __WALL, NULL) == -EINTR)
        continue;
}

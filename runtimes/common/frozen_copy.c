#include "common/frozen_copy.h"

#include "common/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436 /* on every architecture */
#endif

/* The C library's own call would leave its internal signals unblocked. */
static uint64_t set_blocked_signals(uint64_t blocked)
{
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &before, sizeof blocked);
    return before;
}

/* Before Linux 5.9, and under some sandboxes, there is no call for a range. */
static void close_between(int first, int last)
{
    struct rlimit files = {0};
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
    for (long fd = first; fd <= last && (rlim_t)fd < files.rlim_cur; fd++)
        syscall(SYS_close, fd);
}

static void offer_to_oom_killer(void)
{
    static const char FIRST_CHOICE[] = "1000";
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);
    syscall(SYS_write, fd, FIRST_CHOICE, sizeof FIRST_CHOICE - 1);
    syscall(SYS_close, fd);
}

/* These two call nothing but `syscall`, which is all that the copier has. */
void frozen_copy_stand_aside(int kept, int also_kept)
{
    int low = kept < also_kept ? kept : also_kept;
    int high = kept < also_kept ? also_kept : kept;
    set_blocked_signals(UINT64_MAX); /* a fault then kills, whatever the handler */
    close_between(0, low - 1);
    close_between(low + 1, high - 1);
    close_between(high + 1, INT_MAX);
    offer_to_oom_killer();
    syscall(SYS_prctl, PR_SET_NAME, FROZEN_COPY_NAME);
    /* A hardened service's filter kills for these two, so then they are left to Holdfast. */
    if (syscall(SYS_prctl, PR_GET_SECCOMP) > 0)
        return;
    syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){0});
    syscall(SYS_setpriority, PRIO_PROCESS, 0, FROZEN_COPY_NICENESS);
}

/* The other end may have closed before the signal was asked for. */
void frozen_copy_hold_lifeline(int lifeline)
{
    syscall(SYS_prctl, PR_SET_DUMPABLE, 0L);
    if (syscall(SYS_fcntl, lifeline, F_SETOWN, syscall(SYS_getpid)) != 0 ||
        syscall(SYS_fcntl, lifeline, F_SETSIG, (long)SIGKILL) != 0 ||
        syscall(SYS_fcntl, lifeline, F_SETFL, (long)O_ASYNC) != 0 ||
        syscall(SYS_sendto, lifeline, "", 1L, MSG_NOSIGNAL, NULL, 0) != 1)
        frozen_copy_exit(1);
}

void frozen_copy_isolate(int lifeline, int kept)
{
    frozen_copy_stand_aside(lifeline, kept);
    frozen_copy_hold_lifeline(lifeline);
}

pid_t frozen_copy_fork(int lifeline, int kept)
{
    uint64_t blocked = set_blocked_signals(UINT64_MAX);
    pid_t copy = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    int cause = errno;
    if (copy == 0)
        frozen_copy_isolate(lifeline, kept);
    else
        set_blocked_signals(blocked);
    errno = cause;
    return copy;
}

void frozen_copy_exit(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}

int frozen_copy_reap(pid_t copy)
{
    int status = -1;
    while (waitpid(copy, &status, __WALL) < 0 && errno == EINTR)
        continue;
    return status;
}

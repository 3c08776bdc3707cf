#include "node/agent/confinement.h"

#include "common/frozen_copy.h"
#include "common/macros.h"
#include "node/protocol.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define ON(value, action) UNLESS(value, 1), RETURN(action)
#define ALLOW(call) ON(SYS_##call, SECCOMP_RET_ALLOW)

static void on_wait(UNUSED int number)
{
    frozen_copy_exit(COPY_DEADLOCKED);
}

/* It guards against accidents, not against code that means to escape. */
bool confine_copy(int output)
{
    // clang-format off
    struct sock_filter rules[] = {
        LOAD(nr),
        ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(pkey_mprotect),
        ALLOW(madvise), ALLOW(brk), ALLOW(clock_gettime), ALLOW(gettimeofday), ALLOW(nanosleep),
        ALLOW(clock_nanosleep), ALLOW(sched_yield), ALLOW(sched_getaffinity), ALLOW(getpid),
        ALLOW(gettid), ALLOW(getrandom), ALLOW(getrusage), ALLOW(rt_sigprocmask), ALLOW(exit_group),
        /* libuv aborts unless it can wake its loop or is told to try again. */
        UNLESS(SYS_write, 4),
            LOAD(args[0]),
            ON((unsigned)output, SECCOMP_RET_ALLOW),
            RETURN(SECCOMP_RET_ERRNO | EAGAIN),
        UNLESS(SYS_futex, 7),
            LOAD(args[1]),
            BPF_STMT(BPF_ALU | BPF_AND | BPF_K, (unsigned)FUTEX_CMD_MASK),
            ON(FUTEX_WAIT, SECCOMP_RET_TRAP),
            ON(FUTEX_WAIT_BITSET, SECCOMP_RET_TRAP),
            RETURN(SECCOMP_RET_ALLOW),
        ON(SYS_close, SECCOMP_RET_ERRNO | 0),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
    };
    // clang-format on
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGSYS);
    return sigaction(SIGSYS, &(struct sigaction){.sa_handler = on_wait}, NULL) == 0 &&
           sigprocmask(SIG_UNBLOCK, &trap, NULL) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &(struct sock_fprog){COUNT_OF(rules), rules}) == 0;
}

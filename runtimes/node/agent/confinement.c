#include "node/agent/confinement.h"

#include "common/frozen_copy.h"
#include "common/macros.h"
#include "node/protocol.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define ON(value, action) UNLESS(value, 1), RETURN(action)
#define ALLOW(call) ON(SYS_##call, SECCOMP_RET_ALLOW)

static char *_Atomic wakers[2];

void confinement_prepare(void)
{
    wakers[0] = dlsym(RTLD_DEFAULT, "pthread_cond_signal");
    wakers[1] = dlsym(RTLD_DEFAULT, "pthread_cond_broadcast");
}

/* V8's collector offers work to helper threads, and does itself what none takes. But waking them
 * can hang, since glibc waits for earlier sleepers to leave, and in a copy they never do. With
 * nobody to wake, the copy's own code for that can be "return 0". */
static void stop_waking(char *function)
{
#if defined(__x86_64__)
    static const uint8_t RETURN_ZERO[] = {0xf3, 0x0f, 0x1e, 0xfa, 0x31, 0xc0, 0xc3};
#elif defined(__aarch64__)
    static const uint32_t RETURN_ZERO[] = {0xd503245f, 0x52800000, 0xd65f03c0};
#else
    static const uint8_t RETURN_ZERO[0];
#endif
    size_t offset = (uintptr_t)function % getauxval(AT_PAGESZ);
    if (function && mprotect(function - offset, offset + sizeof RETURN_ZERO,
                             PROT_READ | PROT_WRITE | PROT_EXEC) == 0) {
        memcpy(function, RETURN_ZERO, sizeof RETURN_ZERO);
        __builtin___clear_cache(function, function + sizeof RETURN_ZERO);
    }
}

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
    for (size_t i = 0; i < COUNT_OF(wakers); i++)
        stop_waking(wakers[i]);
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGSYS);
    return sigaction(SIGSYS, &(struct sigaction){.sa_handler = on_wait}, NULL) == 0 &&
           sigprocmask(SIG_UNBLOCK, &trap, NULL) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &(struct sock_fprog){COUNT_OF(rules), rules}) == 0;
}

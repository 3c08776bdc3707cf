/* Native code that would notice if a thread were not put back exactly as it was. For ctypes. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MARKED_ERRNO 12345

/* Makes one call that only its timeout should end. Gives 0 if that did, or else an errno. */
int wait_in(const char *call, int milliseconds)
{
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    struct epoll_event event;
    sigset_t some;
    sigemptyset(&some);
    sigaddset(&some, SIGWINCH);
    int epoll = epoll_create1(0);
    long result = -1;
    errno = ENOSYS;
    if (strcmp(call, "nanosleep") == 0)
        result = nanosleep(&time, NULL);
    else if (strcmp(call, "poll") == 0)
        result = poll(NULL, 0, milliseconds);
    else if (strcmp(call, "pselect") == 0)
        result = pselect(0, NULL, NULL, NULL, &time, &some);
    else if (strcmp(call, "futex") == 0)
        result = syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &time);
    else if (strcmp(call, "epoll_wait") == 0)
        result = epoll_wait(epoll, &event, 1, milliseconds);
    else if (strcmp(call, "epoll_pwait") == 0)
        result = epoll_pwait(epoll, &event, 1, milliseconds, &some);
    else if (strcmp(call, "sigtimedwait") == 0)
        result = sigtimedwait(&some, NULL, &time);
    int cause = result == 0 || errno == ETIMEDOUT || errno == EAGAIN ? 0 : errno;
    close(epoll);
    return cause;
}

/* Waits for standard input with no timeout. Gives 0, or an errno. */
int wait_for_input(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
    errno = MARKED_ERRNO;
    int cause = epoll_wait(epoll, &event, 1, -1) == 1 && errno == MARKED_ERRNO ? 0 : errno;
    close(epoll);
    return cause;
}

#ifdef __x86_64__
struct state {
    uint8_t vectors[32][64];
    uint64_t general[7], red_zone, flags;
    uint32_t rounding;
};

#define EACH_VECTOR(last, line) \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15" last "\n" line "\n.endr\n"
#define UPPER ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define EACH_GENERAL(line) ".irp n,8,9,10,11,12,13,14\n" line "\n.endr\n"

/* Loads the state, spins without touching the flags until `*stop` is set, and stores the state. */
#define HOLD(last, move, vector)                                                                 \
    __asm__ volatile(                                                                            \
        "sub $256, %%rsp; stmxcsr 8(%%rsp); ldmxcsr 2120(%0)\n" EACH_VECTOR(                     \
            last, move " \\n*64(%0), %%" vector "\\n")                                           \
            EACH_GENERAL(                                                                        \
                "mov 1984+\\n*8(%0), %%r\\n") "pushq 2112(%0); popf; mov 2104(%0), %%rax; mov "  \
                                              "%%rax, -128(%%rsp)\n"                             \
                                              "1: movzbl (%2), %%ecx; jrcxz 1b\n"                \
                                              "mov -128(%%rsp), %%rax; mov %%rax, 2104(%1); "    \
                                              "pushf; popq 2112(%1); cld\n" EACH_VECTOR(         \
                                                  last, move " %%" vector "\\n, \\n*64(%1)")     \
                                                  EACH_GENERAL(                                  \
                                                      "mov %%r\\n, 1984+\\n*8(%1)") "stmxcsr "   \
                                                                                    "2120(%1); " \
                                                                                    "ldmxcsr "   \
                                                                                    "8(%%rsp); " \
                                                                                    "add $256, " \
                                                                                    "%%rsp"      \
        :                                                                                        \
        : "D"(before), "S"(after), "d"(stop)                                                     \
        : "rax", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "memory", "cc")

__attribute__((noinline)) static void hold(const struct state *before, struct state *after,
                                           const char *stop)
{
    if (__builtin_cpu_supports("avx512f"))
        HOLD(UPPER, "vmovdqu64", "zmm");
    else
        HOLD("", "vmovdqu", "ymm");
}

/* Gives 0 if no register changed before `*stop` was set. */
int hold_registers(const char *stop)
{
    static struct state before, after;
    size_t width = __builtin_cpu_supports("avx512f") ? 64 : 32;
    for (size_t i = 0; i < width / 2 * width; i++)
        before.vectors[i / width][i % width] = (uint8_t)(1 + i % 251);
    for (size_t i = 0; i < 7; i++)
        before.general[i] = 0x0101010101010101U * (i + 1);
    before.red_zone = 0xfeedfacecafeU;
    before.flags = 0x6c3; /* with the direction flag */
    before.rounding = 0x7f80;
    errno = MARKED_ERRNO;
    hold(&before, &after, stop);
    return errno != MARKED_ERRNO ||
           memcmp(&before, &after, offsetof(struct state, rounding) + 4) != 0;
}
#endif

/* Has a call fail with an errno, or kill the process if that is 0. `argument` is its first, or -1.
 */
int forbid(int number, int argument, unsigned error_number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, argument, 0, argument >= 0),
        BPF_STMT(BPF_RET | BPF_K,
                 error_number ? SECCOMP_RET_ERRNO | error_number : SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                        &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
}

void sleep_until(const volatile char *stop)
{
    while (!*stop)
        usleep(20000);
}

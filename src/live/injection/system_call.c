#include "live/injection/system_call.h"

#include "base/descriptor.h"
#include "common/monotonic.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* Results that only a tracer sees, from the kernel's linux/errno.h. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

#define SYSCALL_LENGTH 2

#define PROCESSOR_FIELD 39 /* of /proc/PID/stat */

#define IN(member) offsetof(struct user_regs_struct, member)

/* The calls in which a thread may be borrowed. */
static const struct call {
    long number;
    enum { RESTARTS, WRITES, HAS_MILLISECONDS, HAS_TIMESPEC } kind;
    size_t timeout; /* its register */
} CALLS[] = {
    {SYS_read, RESTARTS, 0},
    {SYS_readv, RESTARTS, 0},
    {SYS_recvfrom, RESTARTS, 0},
    {SYS_recvmsg, RESTARTS, 0},
    {SYS_accept, RESTARTS, 0},
    {SYS_accept4, RESTARTS, 0},
    {SYS_connect, RESTARTS, 0},
    {SYS_poll, RESTARTS, 0},
    {SYS_ppoll, RESTARTS, 0},
    {SYS_select, RESTARTS, 0},
    {SYS_pselect6, RESTARTS, 0},
    {SYS_nanosleep, RESTARTS, 0},
    {SYS_clock_nanosleep, RESTARTS, 0},
    {SYS_restart_syscall, RESTARTS, 0},
    {SYS_futex, RESTARTS, 0},
    {SYS_pause, RESTARTS, 0},
    {SYS_rt_sigsuspend, RESTARTS, 0},
    {SYS_wait4, RESTARTS, 0},
    {SYS_waitid, RESTARTS, 0},
    {SYS_flock, RESTARTS, 0},
    {SYS_fcntl, RESTARTS, 0},
    {SYS_open, RESTARTS, 0},
    {SYS_openat, RESTARTS, 0},
    {SYS_msgrcv, RESTARTS, 0},
    {SYS_msgsnd, RESTARTS, 0},
    {SYS_mq_timedreceive, RESTARTS, 0},
    {SYS_mq_timedsend, RESTARTS, 0},
    {SYS_semop, RESTARTS, 0},
    {SYS_write, WRITES, 0},
    {SYS_sendto, WRITES, 0},
    {SYS_epoll_wait, HAS_MILLISECONDS, IN(r10)},
    {SYS_epoll_pwait, HAS_MILLISECONDS, IN(r10)},
    {SYS_epoll_pwait2, HAS_TIMESPEC, IN(r10)},
    {SYS_semtimedop, HAS_TIMESPEC, IN(r10)},
    {SYS_rt_sigtimedwait, HAS_TIMESPEC, IN(rdx)},
    {SYS_io_getevents, HAS_TIMESPEC, IN(r8)},
};

/* What a futex holds while a thread waits for one of the C library's locks. In glibc it is 2. In
 * musl it is the top bit and a small count, which no semaphore of its has. */
static bool is_contended_lock(uint32_t value)
{
    return value == 2 || (value >> 16 == 0x8000 && (uint16_t)value);
}

/* NULL if it is in none of those. A call that waits for all of its bytes would return with some. */
static const struct call *call_of(const struct user_regs_struct *registers)
{
    long number = (long)registers->orig_rax;
    int operation = (int)registers->rsi & FUTEX_CMD_MASK;
    if ((number == SYS_recvfrom && registers->r10 & MSG_WAITALL) ||
        (number == SYS_recvmsg && registers->rdx & MSG_WAITALL) ||
        (number == SYS_futex && operation != FUTEX_WAIT_BITSET &&
         (operation != FUTEX_WAIT || is_contended_lock((uint32_t)registers->rdx))))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(CALLS); i++)
        if (CALLS[i].number == number)
            return &CALLS[i];
    return NULL;
}

static unsigned long long *timeout_in(const struct user_regs_struct *registers)
{
    return (unsigned long long *)((char *)registers + call_of(registers)->timeout);
}

bool has_timeout(const struct user_regs_struct *registers)
{
    const struct call *call = call_of(registers);
    return call && ((call->kind == HAS_MILLISECONDS && (int)*timeout_in(registers) > 0) ||
                    (call->kind == HAS_TIMESPEC && *timeout_in(registers)));
}

/* A library that makes its own calls, as Go's do, may have threads that the C library does not
 * know. Code without a file is what we left there. */
static bool is_usual_caller(const struct address_space *space, uint64_t address)
{
    enum code_kind code = code_kind_at(space, address);
    return code == CODE_OF_C_LIBRARY || code == CODE_WITHOUT_FILE;
}

/* ---- How long a thread has waited ---- */

struct proc_text {
    char text[4096];
};

/* Empty if it cannot be read. */
static struct proc_text read_text(int folder, const char *path)
{
    struct proc_text file = {0};
    SCOPED_DESCRIPTOR int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    (void)!read(fd, file.text, sizeof file.text - 1);
    return file;
}

static struct proc_text read_thread_file(const struct process *process, pid_t thread,
                                         const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", thread, name);
    return read_text(process->handle, path);
}

/* From a line such as "se.exec_start   :   932149.709269". */
static double scheduler_figure(const struct proc_text *file, const char *name)
{
    const char *line = strstr(file->text, name);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : 0;
}

static size_t last_processor(const struct process *process, pid_t thread)
{
    struct proc_text stat = read_thread_file(process, thread, "stat");
    const char *at = strrchr(stat.text, ')');
    for (int field = 2; at && field < PROCESSOR_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoul(at, NULL, 10) : CPU_SETSIZE;
}

/* The scheduler notes when a thread last ran, by a clock that each processor has for itself. So we
 * go to that processor, and see what it notes for us. */
static void note_start_of_wait(const struct process *process, struct thread_sighting *sighting)
{
    struct proc_text theirs = read_thread_file(process, sighting->id, "sched");
    cpu_set_t usual, there;
    CPU_ZERO(&there);
    CPU_SET(last_processor(process, sighting->id), &there);
    if (sched_getaffinity(0, sizeof usual, &usual) != 0 ||
        sched_setaffinity(0, sizeof there, &there) != 0)
        return;
    nanosleep(&(struct timespec){0, 1}, NULL); /* the note is made when a turn begins */
    double now = monotonic_seconds();
    struct proc_text ours = read_text(AT_FDCWD, "/proc/self/sched");
    sched_setaffinity(0, sizeof usual, &usual);
    double then = scheduler_figure(&theirs, "\nse.exec_start");
    if (then > 0)
        sighting->waiting_since = now - (scheduler_figure(&ours, "\nse.exec_start") - then) / 1e3;
    sighting->sleeps = (uint64_t)scheduler_figure(&theirs, "\nnr_voluntary_switches");
}

/* A thread that has slept since it was seen, other than by our stop, has only just begun to wait.
 */
static bool find_seconds_waited(const struct process *process,
                                const struct thread_sighting *sighting, double *seconds)
{
    *seconds = 0;
    if (sighting->state != THREAD_WAITS_TIMED)
        return true;
    struct proc_text now = read_thread_file(process, sighting->id, "sched");
    if ((uint64_t)scheduler_figure(&now, "\nnr_voluntary_switches") == sighting->sleeps + 1)
        *seconds = MAX(monotonic_seconds() - sighting->waiting_since, 0);
    return sighting->waiting_since != 0;
}

bool shorten_timeout(const struct process *process, const struct thread_sighting *sighting,
                     struct user_regs_struct *registers, int memory, uint64_t scratch)
{
    unsigned long long *timeout = timeout_in(registers);
    double waited = 0;
    if (!find_seconds_waited(process, sighting, &waited))
        return false;
    if (call_of(registers)->kind == HAS_MILLISECONDS) {
        *timeout = (unsigned long long)MAX((int)*timeout - (int64_t)(waited * 1e3), 0);
        return true;
    }
    struct timespec left;
    if (pread(memory, &left, sizeof left, (off_t)*timeout) != sizeof left)
        return false;
    left.tv_sec -= (time_t)waited;
    if ((left.tv_nsec -= (long)((waited - (double)(time_t)waited) * 1e9)) < 0)
        left = (struct timespec){left.tv_sec - 1, left.tv_nsec + 1000000000};
    left = left.tv_sec < 0 ? (struct timespec){0} : left;
    if (pwrite(memory, &left, sizeof left, (off_t)scratch) != sizeof left)
        return false;
    *timeout = scratch;
    return true;
}

/* ---- Before and after the stop ---- */

/* The file has "running", or the call's number, its six arguments, the stack and the address. */
struct thread_sighting sight_thread(const struct process *process,
                                    const struct address_space *space, pid_t thread)
{
    struct thread_sighting sighting = {thread, THREAD_OFF_LIMITS, 0, 0};
    struct proc_text file = read_thread_file(process, thread, "syscall");
    struct user_regs_struct registers = {0};
    unsigned long long *const fields[] = {&registers.orig_rax, &registers.rdi, &registers.rsi,
                                          &registers.rdx,      &registers.r10, &registers.r8,
                                          &registers.r9,       &registers.rsp, &registers.rip};
    char *at = file.text;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strtoull(at, &at, 0);
    const struct call *call = call_of(&registers);
    if (starts_with(file.text, "running"))
        sighting.state = THREAD_RUNS;
    else if (call && is_usual_caller(space, registers.rip))
        sighting.state = call->kind == WRITES      ? THREAD_WRITES
                         : has_timeout(&registers) ? THREAD_WAITS_TIMED
                                                   : THREAD_WAITS;
    if (sighting.state == THREAD_WAITS_TIMED)
        note_start_of_wait(process, &sighting);
    return sighting;
}

static bool will_restart(const struct user_regs_struct *registers)
{
    long result = (long)registers->rax;
    return (long)registers->orig_rax >= 0 && result <= -ERESTARTSYS &&
           result >= -ERESTART_RESTARTBLOCK;
}

bool was_interrupted(const struct user_regs_struct *registers)
{
    return call_of(registers) && (long)registers->rax == -EINTR;
}

bool was_writing(const struct user_regs_struct *registers)
{
    const struct call *call = call_of(registers);
    return call && call->kind == WRITES && (long)registers->rax > 0 &&
           registers->rax < registers->rdx;
}

bool was_waiting(const struct address_space *space, const struct user_regs_struct *registers)
{
    return call_of(registers) && is_usual_caller(space, registers->rip) &&
           (will_restart(registers) || was_interrupted(registers) || was_writing(registers));
}

void restart_call(struct user_regs_struct *registers)
{
    registers->rax = (unsigned long long)-ERESTARTNOHAND;
}

void rewind_call(struct user_regs_struct *registers)
{
    if (!will_restart(registers))
        return;
    registers->rax = registers->orig_rax;
    registers->rip -= SYSCALL_LENGTH;
}

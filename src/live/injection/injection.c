#include "live/injection.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "common/monotonic.h"
#include "live/injection/borrowed_thread.h"
#include "live/injection/system_call.h"
#include "live/seccomp.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SEARCH_SECONDS 5  /* for a thread that can be borrowed */
#define TRACER_SECONDS 15 /* after which the tracer ends, which lets go of any thread */
#define FIRST_RETRY_NANOSECONDS 500000
#define LONGEST_RETRY_NANOSECONDS 10000000
#define STACK_WORDS 128 /* that are looked at for a thread's callers */

#define THREAD_FLAGS                                                                    \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SIGHAND | CLONE_THREAD | \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

/* The tracer's answer, in memory that it shares with us. */
struct outcome {
    enum { UNFINISHED, SUCCEEDED, FAILED } state;
    struct injected injected;
    struct error error;
};

struct tracer {
    const struct process *process;
    const struct process_image *image;
    const struct injection *injection;
    struct injected *injected;
    struct error *error;
    int memory;
    struct address_space space;
    bool has_own_filter;
    bool was_allowed; /* to stop some thread */
    bool was_refused;
};

enum attempt { TRY_ANOTHER, DONE, GIVE_UP };

typedef ARRAY(struct thread_sighting) sighting_array;

/* Fewer if the stack ends sooner. */
static size_t read_stack(const struct borrowed_thread *thread, uint64_t words[STACK_WORDS])
{
    ssize_t size =
        pread(thread->memory, words, STACK_WORDS * sizeof *words, (off_t)thread->registers.rsp);
    return (size_t)MAX(size, 0) / sizeof *words;
}

/* A handler may have interrupted anything. Its own signal is blocked, and its frame is near. */
static bool is_in_handler(const struct tracer *tracer, const struct borrowed_thread *thread)
{
    uint64_t words[STACK_WORDS];
    if (thread->blocked_signals & tracer->process->caught_signals)
        for (size_t i = read_stack(thread, words); i--;)
            if (words[i] == tracer->space.signal_return)
                return true;
    return false;
}

static bool caller_resumes_waits(const struct tracer *tracer, const struct borrowed_thread *thread)
{
    uint64_t words[STACK_WORDS];
    for (size_t i = 0, count = read_stack(thread, words); i < count; i++)
        if (code_kind_at(&tracer->space, words[i]) == CODE_OF_PROGRAM)
            return tracer->injection->resumes_waits(path_at(&tracer->space, words[i]));
    return false;
}

/* A caller that resumes its own wait knows its deadline exactly, where we can only estimate it. */
static void undo_interruption(const struct tracer *tracer, const struct thread_sighting *sighting,
                              struct borrowed_thread *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    if (was_interrupted(registers) && !thread->is_halted &&
        (!has_timeout(registers) || (!caller_resumes_waits(tracer, thread) &&
                                     shorten_timeout(tracer->process, sighting, registers,
                                                     thread->memory, thread_scratch(thread)))))
        restart_call(registers);
}

static bool can_be_saved(const struct tracer *tracer, const struct borrowed_thread *thread)
{
    return !thread->signal && !thread->is_halted &&
           has_stack_below(&tracer->space, thread->registers.rsp, BORROWED_STACK_SIZE);
}

static bool can_call_c_library(const struct tracer *tracer, const struct borrowed_thread *thread)
{
    return was_waiting(&tracer->space, &thread->registers) ||
           (code_kind_at(&tracer->space, thread->registers.rip) == CODE_OF_PROGRAM &&
            !is_in_handler(tracer, thread));
}

static bool map(struct borrowed_thread *thread, uint64_t *address, uint64_t size, int protection)
{
    int64_t result = 0;
    if (!thread_map(thread, *address, size, protection, &result))
        return false;
    *address = (uint64_t)result;
    errno = (int)-result;
    return result > 0;
}

/* No page is ever both writable and executable, which a hardened service may forbid. */
static bool run_code(const struct tracer *tracer, struct borrowed_thread *thread)
{
    const struct injection *injection = tracer->injection;
    uint64_t *data = &tracer->injected->address;
    return map(thread, data, INJECTED_DATA_SIZE + injection->code_size, PROT_READ | PROT_EXEC) &&
           map(thread, data, INJECTED_DATA_SIZE, PROT_READ | PROT_WRITE) &&
           write_fully(thread->memory, injection->data, injection->data_size, *data) &&
           write_fully(thread->memory, injection->code, injection->code_size,
                       *data + INJECTED_DATA_SIZE) &&
           thread_call(thread, *data + INJECTED_DATA_SIZE, *data, &tracer->injected->failure);
}

static bool check_filters(const struct tracer *tracer, const struct borrowed_thread *thread)
{
#define CALL(name, ...)                                        \
    {                                                          \
        SYS_##name, AUDIT_ARCH_X86_64, .args = { __VA_ARGS__ } \
    }
    static const struct seccomp_data CALLS[] = {
        CALL(mmap, 0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS),
        CALL(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED),
        CALL(mprotect, 0, 0, PROT_READ | PROT_WRITE),
        CALL(munmap, 0),
        CALL(madvise, 0, 0, MADV_DONTNEED),
        CALL(getpid, 0),
        CALL(gettid, 0),
        CALL(rt_sigaction, 0),
        CALL(rt_sigprocmask, 0),
        CALL(rt_sigreturn, 0),
        CALL(restart_syscall, 0),
        CALL(clone3, 0),
        CALL(clone, THREAD_FLAGS),
        CALL(clone, 0),
        CALL(rseq, 0),
        CALL(set_robust_list, 0),
        CALL(prctl, PR_SET_NAME),
        CALL(futex, 0, FUTEX_WAKE_PRIVATE),
        CALL(clock_gettime, CLOCK_MONOTONIC),
        CALL(nanosleep, 0),
        CALL(wait4, 0),
        CALL(exit, 0),
    };
    enum seccomp_verdict verdict = judge_calls(thread->id, CALLS, COUNT_OF(CALLS));
    if (verdict == SECCOMP_SPARES)
        verdict = judge_calls(thread->id, tracer->injection->further_calls,
                              tracer->injection->further_call_count);
    if ((tracer->injected->is_forbidden = verdict == SECCOMP_KILLS))
        return fail(tracer->error,
                    "process %d has a seccomp filter that would kill it for starting a thread or "
                    "forking",
                    tracer->process->pid);
    return verdict == SECCOMP_SPARES || !tracer->has_own_filter ||
           tracer->injection->trusts_filters ||
           fail(tracer->error,
                "process %d has a seccomp filter, which might kill it for starting a thread or "
                "forking. Run holdfast with CAP_SYS_ADMIN so that it can read the filter, or add "
                "--method fork if that allows both, as Docker's does",
                tracer->process->pid);
}

static enum attempt try_thread(struct tracer *tracer, const struct thread_sighting *sighting)
{
    struct borrowed_thread thread = {sighting->id, tracer->memory, .space = &tracer->space};
    uint64_t start = monotonic_nanoseconds();
    if (!thread_stop(&thread)) {
        tracer->was_refused |= errno == EPERM || errno == EACCES || errno == ENOSYS;
        return TRY_ANOTHER;
    }
    tracer->was_allowed = true;
    undo_interruption(tracer, sighting, &thread);
    if (!process_image_check(tracer->image, tracer->process, tracer->error) ||
        !check_filters(tracer, &thread)) {
        thread_release(&thread);
        return GIVE_UP;
    }
    bool is_saved = can_be_saved(tracer, &thread) &&
                    (can_call_c_library(tracer, &thread) || was_writing(&thread.registers)) &&
                    thread_save(&thread);
    enum attempt attempt = TRY_ANOTHER;
    if (is_saved && can_call_c_library(tracer, &thread))
        attempt = run_code(tracer, &thread) ||
                          fail(tracer->error, "process %d could not run Holdfast's code: %s",
                               tracer->process->pid, strerror(errno))
                      ? DONE
                      : GIVE_UP;
    if (!(is_saved && was_writing(&thread.registers) && thread_finish_write(&thread)))
        thread_release(&thread);
    tracer->injected->pause = monotonic_nanoseconds() - start;
    return attempt;
}

/* The newest thread goes first among equals. The main one is the last, since a signal that comes
 * while it is stopped goes to another, where the program may not expect it. */
static int compare_sightings(const void *left, const void *right)
{
    const struct thread_sighting *a = left, *b = right;
    return a->state != b->state ? COMPARE(a->state, b->state) : COMPARE(b->id, a->id);
}

static bool sight_threads(const struct tracer *tracer, sighting_array *sightings)
{
    DIR *listing = opendir(path_through(tracer->process->handle, "task").text);
    bool has_room = true;
    for (const struct dirent *entry; listing && has_room && (entry = readdir(listing));) {
        pid_t id = 0;
        if (parse_pid(entry->d_name, &id))
            has_room = array_push(sightings, tracer->error,
                                  sight_thread(tracer->process, &tracer->space, id));
    }
    if (listing)
        closedir(listing);
    array_sort(sightings, compare_sightings);
    return has_room;
}

/* A thread is looked at again just before its turn, as it may have moved on. */
static enum attempt try_threads(struct tracer *tracer)
{
    SCOPED_ARRAY sighting_array sightings = {0};
    if (!address_space_read(&tracer->space, tracer->process, tracer->image, tracer->error) ||
        !sight_threads(tracer, &sightings))
        return GIVE_UP;
    enum attempt attempt = TRY_ANOTHER;
    for (size_t i = 0; i < sightings.count && attempt == TRY_ANOTHER; i++) {
        struct thread_sighting now =
            sight_thread(tracer->process, &tracer->space, sightings.at[i].id);
        if (now.state != THREAD_OFF_LIMITS)
            attempt = try_thread(tracer, &now);
    }
    return attempt;
}

static bool trace_process(struct tracer *tracer, pid_t asker)
{
    const struct process *process = tracer->process;
    if ((tracer->memory = openat(process->handle, "mem", O_RDWR | O_CLOEXEC)) < 0)
        return fail_tracing(process, tracer->error);
    tracer->has_own_filter = has_own_seccomp_filter(process);
    struct timespec pause = {0, FIRST_RETRY_NANOSECONDS};
    for (double end = monotonic_seconds() + SEARCH_SECONDS;
         monotonic_seconds() < end && getppid() == asker; nanosleep(&pause, NULL)) {
        enum attempt attempt = try_threads(tracer);
        if (attempt != TRY_ANOTHER)
            return attempt == DONE;
        pause.tv_nsec = MIN(pause.tv_nsec + pause.tv_nsec / 16, LONGEST_RETRY_NANOSECONDS);
    }
    /* Only now, since another of our tracers may have had the thread for a moment. */
    if (tracer->was_refused && !tracer->was_allowed)
        return fail_tracing(process, tracer->error);
    return fail(
        tracer->error,
        "for %d s, no thread of process %d was at a point where it can safely be borrowed. Each "
        "was inside the C library, or in a system call that a stop would cut short. Try again",
        SEARCH_SECONDS, process->pid);
}

/* It was born with every signal blocked. */
static _Noreturn void be_tracer(struct tracer *tracer, pid_t asker, struct outcome *outcome)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    setsid();
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(TRACER_SECONDS);
    os_prefer_short_turns();
    outcome->state = trace_process(tracer, asker) ? SUCCEEDED : FAILED;
    _exit(0);
}

struct restrictions {
    bool has_shadow_stack;
    bool is_strict;
};

static void take_restriction(void *context, char *line)
{
    struct restrictions *found = context;
    found->has_shadow_stack |= starts_with(line, "x86_Thread_features:") && strstr(line, "shstk");
    found->is_strict |= strcmp(line, "Seccomp:\t1") == 0;
}

static bool check_process(const struct process *process, struct error *error)
{
    struct restrictions found = {0};
    process_visit_lines(process, "status", '\n', take_restriction, &found);
    return !(found.has_shadow_stack || found.is_strict) ||
           fail(error, "process %d %s, which would kill it if a thread were borrowed", process->pid,
                found.is_strict ? "is in seccomp's strict mode" : "has shadow stacks");
}

bool inject(const struct process *process, const struct process_image *image,
            const struct injection *injection, struct injected *injected, struct error *error)
{
    if (!check_process(process, error))
        return false;
    struct outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_memory(error);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t asker = getpid(), child = fork();
    if (child == 0)
        be_tracer(
            &(struct tracer){process, image, injection, &shared->injected, .error = &shared->error},
            asker, shared);
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    struct outcome outcome = *shared;
    munmap(shared, sizeof *shared);
    *injected = outcome.injected;
    if (outcome.state == FAILED)
        return fail_as(error, outcome.error.code, "%s", outcome.error.message);
    if (child < 0)
        return fail(error, "cannot start a tracer: %s", strerror(cause));
    return outcome.state == SUCCEEDED ||
           fail(error, "a thread of process %d did not answer its tracer; try again", process->pid);
}

#include "live/child_program.h"

#include "base/descriptor.h"
#include "live/signal_witness.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define TICK_NANOSECONDS 100000000

static void (*inherited_sigchld)(int);
static int fatal_signal;

static _Noreturn void become(char *const *words, const sigset_t *mask, pid_t parent, int report)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    signal(SIGCHLD, inherited_sigchld);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(words[0], words);
    (void)!write(report, &errno, sizeof errno);
    _exit(EXIT_FAILURE);
}

/* Returns 0 or an error number. */
static int spawn(char *const *words, const sigset_t *mask, pid_t *child)
{
    int report[2];
    pid_t self = getpid();
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    if ((*child = fork()) == 0)
        become(words, mask, self, report[1]);
    int failure = *child < 0 ? errno : 0;
    close(report[1]);
    if (read(report[0], &failure, sizeof failure) > 0)
        waitpid(*child, NULL, 0);
    close(report[0]);
    return failure;
}

/* Those that we inherited are the ones that an exec keeps. The standard three stay taken, so that
 * no file of ours gets their numbers. */
static void release_descriptors(bool shares_output)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    if (listing)
        closedir(listing);
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fd == STDIN_FILENO || (fd == STDOUT_FILENO && !shares_output) || fcntl(fd, F_GETFD) < 0)
            dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

/* Takes the signal's default action, and returns if that is not to end. */
static void raise_by_default(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

static void die_as_the_program_did(void)
{
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0); /* a core of ours could replace the program's */
    raise_by_default(fatal_signal);
}

static void pass_on(const siginfo_t *got, pid_t child, const struct signal_witness *witness)
{
    int number = got->si_signo;
    bool from_kernel = got->si_code > 0;
    bool to_group = signal_witness_saw(witness, number);
    /* Two of these in quick succession are one to the witness. */
    to_group |= from_kernel && (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
    bool is_ours = from_kernel ? number == SIGCHLD || number == SIGXCPU
                               : got->si_pid == getpid() || got->si_pid == witness->pid;
    bool from_child = !from_kernel && got->si_pid == child;
    if (is_ours || (to_group && (from_child || getpgid(child) == getpgrp())))
        return;
    /* Some servers tell their parent that they are ready. It is 0 outside our namespace. */
    pid_t target = from_child ? getppid() : child;
    if (target && got->si_code == SI_QUEUE)
        sigqueue(target, number, got->si_value);
    else if (target)
        kill(target, number);
}

/* Returns its status from waitpid. As a container's first process we inherit orphans to reap. */
static int supervise(const struct child_program *program, pid_t child, const sigset_t *all)
{
    SCOPED(signal_witness_stop)
    struct signal_witness witness = signal_witness_start(child, program->words);
    for (;;) {
        int status = 0;
        for (pid_t changed; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
            if (changed != child)
                continue;
            if (!WIFSTOPPED(status))
                return status;
            signal_witness_wake_us(&witness, true);
            raise_by_default(WSTOPSIG(status));
            signal_witness_wake_us(&witness, false);
        }
        siginfo_t got;
        if (sigtimedwait(all, &got, &(struct timespec){0, TICK_NANOSECONDS}) > 0)
            pass_on(&got, child, &witness);
        program->tick(program->context);
    }
}

bool child_program_run(const struct child_program *program, int *status, struct error *error)
{
    sigset_t all;
    sigset_t before;
    pid_t child = 0;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    inherited_sigchld = signal(SIGCHLD, SIG_DFL); /* or there would be no status to wait for */
    int failure = spawn(program->words, &before, &child);
    if (failure)
        return fail(error, "cannot run %s: %s", program->words[0], strerror(failure));
    release_descriptors(program->shares_output);
    int ending = supervise(program, child, &all);
    *status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
    if (WIFSIGNALED(ending)) {
        fatal_signal = WTERMSIG(ending);
        atexit(die_as_the_program_did);
    }
    return true;
}

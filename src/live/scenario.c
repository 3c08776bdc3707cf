#include "live/scenario.h"

#include "common/monotonic.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NANOSECONDS 10000000
#define TICKS_TO_END 200

static const int SIGNALS[] = {SIGINT, SIGTERM};

static atomic_bool interrupted;
const atomic_bool *const INTERRUPTED = &interrupted;

static void note_interruption(int number)
{
    (void)number;
    interrupted = true;
}

struct interruption interruption_catch(void)
{
    struct interruption interruption;
    struct sigaction action = {.sa_handler = note_interruption,
                               .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        if (sigaction(SIGNALS[i], NULL, &interruption.before[i]) == 0 &&
            interruption.before[i].sa_handler != SIG_IGN)
            sigaction(SIGNALS[i], &action, NULL);
    return interruption;
}

void interruption_release(struct interruption *interruption)
{
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaction(SIGNALS[i], &interruption->before[i], NULL);
}

static bool goes_on(struct error *error)
{
    return !interrupted || fail_as(error, ERROR_CANCELLED, "it was interrupted");
}

/* Any thread may take the signal, so it cannot be relied on to end a wait. */
static void tick(void)
{
    nanosleep(&(struct timespec){0, TICK_NANOSECONDS}, NULL);
}

bool wait_until(uint64_t monotonic_time, struct error *error)
{
    while (!interrupted && monotonic_nanoseconds() < monotonic_time)
        tick();
    return goes_on(error);
}

static _Noreturn void become_shell(const char *command)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
}

static void end_group(pid_t leader)
{
    siginfo_t ended = {0};
    kill(-leader, SIGTERM);
    /* Until the leader is reaped, its number cannot come to mean another group. */
    for (int i = 0;
         i < TICKS_TO_END &&
         waitid(P_PID, (id_t)leader, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid;
         i++)
        tick();
    kill(-leader, SIGKILL);
    waitpid(leader, NULL, 0);
}

bool run_scenario(const char *command, struct error *error)
{
    if (!goes_on(error))
        return false;
    signal(SIGCHLD, SIG_DFL); /* or there would be no status to wait for */
    pid_t child = fork();
    if (child == 0)
        become_shell(command);
    if (child < 0)
        return fail(error, "cannot run the --between command: %s", strerror(errno));
    setpgid(child, child);
    int status = 0;
    for (; waitpid(child, &status, WNOHANG | WUNTRACED) == 0; tick())
        if (!goes_on(error)) {
            end_group(child);
            return false;
        }
    if (WIFSTOPPED(status)) {
        end_group(child);
        return fail(error,
                    "the --between command was stopped, as it is if it asks for the terminal");
    }
    if (WIFSIGNALED(status))
        return fail(error, "the --between command was ended by signal %d", WTERMSIG(status));
    return !WEXITSTATUS(status) ||
           fail(error, "the --between command failed with status %d", WEXITSTATUS(status));
}

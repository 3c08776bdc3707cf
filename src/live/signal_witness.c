#include "live/signal_witness.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define WATCH_MILLISECONDS 50
#define PATIENCE_MILLISECONDS 2000

/* Any other request is a signal's number, and is answered with whether that was pending. */
enum request { WAKE_US = -1, LEAVE_US = -2 };

static bool say(int fd, int number)
{
    return send(fd, &number, sizeof number, MSG_NOSIGNAL) > 0;
}

static bool has_news(int fd, int milliseconds)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) > 0;
}

static bool hear(int fd, int milliseconds, int *number)
{
    return has_news(fd, milliseconds) && recv(fd, number, sizeof *number, 0) > 0;
}

static bool is_stopped(pid_t pid)
{
    char text[128] = "";
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    SCOPED_DESCRIPTOR int fd = open(text, O_RDONLY | O_CLOEXEC);
    const char *name_end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    return name_end && (starts_with(name_end, ") T") || starts_with(name_end, ") t"));
}

static bool take_pending(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, &(struct timespec){0}) == number;
}

/* A signal that picks processes by Holdfast's name must miss it, or the program would never get
 * that one. So of the command line it keeps only the program's words. */
static void drop_our_name(char *const *words)
{
    uintptr_t start = (uintptr_t)program_invocation_name;
    prctl(PR_SET_NAME, "signal-witness");
    if ((uintptr_t)words[0] > start)
        memset(program_invocation_name, ' ', (uintptr_t)words[0] - start);
}

static _Noreturn void serve(int fd, pid_t parent, pid_t program)
{
    int request = 0;
    say(fd, getpid());
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        close(standard);
    while (hear(fd, -1, &request)) {
        if (request > 0)
            say(fd, take_pending(request));
        while (request == WAKE_US && !has_news(fd, WATCH_MILLISECONDS))
            if (!is_stopped(program))
                kill(parent, SIGCONT);
    }
    _exit(0);
}

struct signal_witness signal_witness_start(pid_t program, char *const *words)
{
    struct signal_witness witness = {-1, -1};
    pid_t self = getpid();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return witness;
    pid_t middle = fork();
    if (middle == 0) {
        close(ends[0]);
        drop_our_name(words);
        if (fork() == 0)
            serve(ends[1], self, program);
        _exit(0);
    }
    close(ends[1]);
    if (middle > 0)
        waitpid(middle, NULL, 0);
    witness.fd = ends[0];
    if (!hear(witness.fd, -1, &witness.pid))
        close_descriptor(&witness.fd);
    return witness;
}

void signal_witness_stop(struct signal_witness *witness)
{
    close_descriptor(&witness->fd);
}

/* It may be stopped, and then answers late. */
bool signal_witness_saw(const struct signal_witness *witness, int number)
{
    int answer = 0;
    while (hear(witness->fd, 0, &answer))
        continue;
    return say(witness->fd, number) && hear(witness->fd, PATIENCE_MILLISECONDS, &answer) && answer;
}

void signal_witness_wake_us(const struct signal_witness *witness, bool wanted)
{
    say(witness->fd, wanted ? WAKE_US : LEAVE_US);
}

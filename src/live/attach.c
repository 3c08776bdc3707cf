#include "live/attach.h"

#include "base/descriptor.h"
#include "base/unicode.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#define STEP_MICROSECONDS 10000
#define STEPS_TO_START 300
#define STEPS_TO_LISTEN 1000
#define LONGEST_ARGUMENT 1024
#define LONGEST_REPLY (64 * KIB)
#define SECONDS_TO_LOAD 20

#define BY_MEMORY ". For a snapshot, --method core stops it and reads its memory instead"

/* JDK 8 answers only its own user and group, and not even root. */
static int connect_as_its_user(const struct jvm_process *process, int fd,
                               const struct sockaddr_un *address)
{
    gid_t own_group = getegid();
    bool disguised = !geteuid() && setegid(process->os.group) == 0;
    bool as_other = disguised && process->os.user && seteuid(process->os.user) == 0;
    int result = connect(fd, (const struct sockaddr *)address, sizeof *address);
    return (as_other && seteuid(0) != 0) || (disguised && setegid(own_group) != 0) ? -1 : result;
}

/* -1 unless the process itself is listening: the socket may be left from another with its pid. */
static int connect_to(const struct jvm_process *process)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.java_pid%d",
             process->os.scratch, process->os.own_pid);
    struct ucred peer;
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (connect_as_its_user(process, fd, &address) != 0 ||
         getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != process->os.pid))
        close_descriptor(&fd);
    return fd;
}

static bool is_listening(const struct jvm_process *process)
{
    SCOPED_DESCRIPTOR int fd = connect_to(process);
    return fd >= 0;
}

static bool wait_for_listener(const struct jvm_process *process)
{
    for (int step = 0; step < STEPS_TO_LISTEN && process_is_alive(&process->os);
         step++, usleep(STEP_MICROSECONDS))
        if (is_listening(process))
            return true;
    return false;
}

/* With this file there, SIGQUIT starts the listener instead of printing the threads. Returns 0 or
 * an error number. */
static int trigger_listener(const struct jvm_process *process)
{
    char name[32];
    snprintf(name, sizeof name, ".attach_pid%d", process->os.own_pid);
    unlinkat(process->os.scratch, name, 0);
    SCOPED_DESCRIPTOR int fd =
        openat(process->os.scratch, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    bool sent = fd >= 0 && (geteuid() || fchown(fd, process->os.user, process->os.group) == 0) &&
                syscall(SYS_pidfd_send_signal, process->os.handle, SIGQUIT, NULL, 0) == 0;
    int failure = !sent ? errno : wait_for_listener(process) ? 0 : ETIMEDOUT;
    unlinkat(process->os.scratch, name, 0);
    return failure;
}

/* In a process of its own, which removes the file even if we are killed meanwhile. */
static int trigger_listener_apart(const struct jvm_process *process)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    pid_t child = fork();
    int failure = child < 0 ? errno : EINTR;
    if (child == 0) {
        setsid();
        failure = trigger_listener(process);
        _exit(write(report[1], &failure, sizeof failure) < 0);
    }
    close(report[1]);
    if (child > 0 && read(report[0], &failure, sizeof failure) >= 0)
        waitpid(child, NULL, 0);
    close(report[0]);
    return failure;
}

static bool start_listener(const struct jvm_process *process, struct error *error)
{
    /* A second signal, from another Holdfast, would print them after all. */
    SCOPED_DESCRIPTOR int turn = openat(process->os.handle, ".", O_RDONLY | O_CLOEXEC);
    for (int step = 0; step < STEPS_TO_LISTEN && flock(turn, LOCK_EX | LOCK_NB) != 0; step++)
        usleep(STEP_MICROSECONDS);
    if (is_listening(process))
        return true;
    int cause = trigger_listener_apart(process);
    if (cause && cause != ETIMEDOUT)
        return fail(
            error,
            "cannot ask JVM %d to listen: %s; it needs a /tmp that you both can write to" BY_MEMORY,
            process->os.pid, strerror(process->os.scratch < 0 ? ENOENT : cause));
    return !cause ||
           fail(error,
                "JVM %d did not answer in %d seconds. It may be in a long collection, so try "
                "again; or its socket in /tmp was deleted, which before JDK 11 takes a "
                "restart" BY_MEMORY,
                process->os.pid, STEPS_TO_LISTEN * STEP_MICROSECONDS / 1000000);
}

static bool is_up(const struct jvm_process *process)
{
    return process->counters.found ? process->counters.started
                                   : process_catches(&process->os, SIGQUIT);
}

bool attach_begin(struct jvm_process *process, pid_t pid, struct error *error)
{
    for (int step = 0;; step++, usleep(STEP_MICROSECONDS)) {
        jvm_process_close(process);
        if (!jvm_process_open(process, pid, error))
            return false;
        if (process->os.stopped)
            return fail(error, "JVM %d is stopped; let it go on with kill -CONT %d" BY_MEMORY, pid,
                        pid);
        if (is_listening(process))
            return true;
        if (is_up(process) || step == STEPS_TO_START)
            break;
    }
    if (process->counters.attach_disabled)
        return fail(error,
                    "JVM %d runs with -XX:+DisableAttachMechanism; restart it without that, or "
                    "under holdfast record" BY_MEMORY,
                    pid);
    if (!process_catches(&process->os, SIGQUIT) || process->reduces_signals)
        return fail(
            error,
            "JVM %d is not listening, and the signal that starts that would end it, as it "
            "does with -Xrs. Restart it, and keep its socket in /tmp from being deleted" BY_MEMORY,
            pid);
    return (is_up(process) || fail(error, "JVM %d is still starting; try again", pid)) &&
           start_listener(process, error);
}

void attach_reply_free(struct attach_reply *reply)
{
    text_free(&reply->text);
}

bool attach_ask(const struct jvm_process *process, const char *const words[4],
                struct attach_reply *reply, struct error *error)
{
    SCOPED_TEXT struct text bytes = {0};
    text_add_bytes(&bytes, "1", 2); /* the version of the protocol */
    for (size_t i = 0; i < 4; i++) {
        if (strlen(words[i]) >= LONGEST_ARGUMENT)
            return fail(error, "a JVM takes no path as long as this: %.200s...", words[i]);
        text_add_bytes(&bytes, words[i], strlen(words[i]) + 1);
    }
    SCOPED_DESCRIPTOR int fd = connect_to(process);
    if (!text_check(&bytes, error))
        return false;
    /* A dump takes as long as it takes, but a JVM that is slow to load an agent is stuck. */
    if (strcmp(words[0], "load") == 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = SECONDS_TO_LOAD},
                   sizeof(struct timeval));
    errno = 0;
    bool sent = fd >= 0 && send(fd, bytes.chars.at, bytes.chars.count, MSG_NOSIGNAL) > 0;
    text_clear(&bytes);
    char part[4096];
    for (ssize_t got;
         sent && bytes.chars.count < LONGEST_REPLY && (got = recv(fd, part, sizeof part, 0)) > 0;)
        text_add_bytes(&bytes, part, (size_t)got);
    if (!bytes.chars.count && errno == EAGAIN)
        return fail_as(error, ERROR_IO,
                       "JVM %d did not answer in %d seconds. It may be in a long collection, so "
                       "try again" BY_MEMORY,
                       process->os.pid, SECONDS_TO_LOAD);
    if (!bytes.chars.count)
        return fail_as(error, ERROR_IO, "JVM %d ended, or closed the connection", process->os.pid);

    char *rest = NULL;
    reply->status = strtol(bytes.chars.at, &rest, 10);
    for (char *at = rest; (at = strchr(at, '\n'));)
        *at = ' ';
    rest += strspn(rest, " ");
    size_t length = strlen(rest);
    while (length && rest[length - 1] == ' ')
        length--;
    text_add_modified_utf8(&reply->text, (const uint8_t *)rest, length);
    return text_check(&reply->text, error);
}

bool attach_run(const struct jvm_process *process, const char *command, struct attach_reply *reply,
                struct error *error)
{
    return attach_ask(process, (const char *[]){"jcmd", command, "", ""}, reply, error);
}

bool attach_collect(const struct jvm_process *process, struct error *error)
{
    SCOPED(attach_reply_free) struct attach_reply ignored = {0};
    return attach_run(process, "GC.run", &ignored, error);
}

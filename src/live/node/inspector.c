#include "live/node/inspector.h"

#include "base/descriptor.h"
#include "common/monotonic.h"
#include "live/node/inspector_client.h"
#include "node/protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define USUAL_PORT 9229
#define SECONDS_TO_OPEN 2 /* for a main thread that is not held up */
#define QUICK_LOOK_MILLISECONDS 1
#define SLOW_LOOK_MILLISECONDS 50

/* The signal both interrupts JavaScript and wakes the event loop, and each opens the port. If the
 * interrupt came first, the loop opens it again at its next poll, which precedes the second of two
 * immediates. */
#define CLOSING                                             \
    "{ const close = process._debugEnd;"                    \
    "  try { const later = require('timers').setImmediate;" \
    "        later(() => { close(); later(close); }); } finally { close(); } }"

/* What Node's own options say of the inspector. */
struct inspector_options {
    unsigned port; /* 0 for any */
    bool is_public;
    bool hides_id;
    bool takes_value; /* the last word was an option whose value comes next */
};

struct report {
    bool succeeded;
    unsigned opened_port;
    struct error error;
};

/* [host:]port, or a host alone. */
static void take_address(struct inspector_options *options, const char *value)
{
    const char *colon = strrchr(value, ':');
    const char *port = colon ? colon + 1 : value;
    bool has_port = *port && !port[strspn(port, "0123456789")];
    if (has_port)
        options->port = (unsigned)strtoul(port, NULL, 10);
    if (!has_port || colon)
        options->is_public = !starts_with(value, "127.") && !starts_with(value, "localhost") &&
                             !starts_with(value, "[::1]");
}

static void take_option(void *context, char *word)
{
    struct inspector_options *options = context;
    const char *equals = strchr(word, '=');
    if (options->takes_value)
        take_address(options, word);
    options->takes_value =
        glob_matches("--inspect?port", word) || glob_matches("--debug?port", word);
    if (glob_matches("--inspect?publish?uid*", word))
        options->hides_id = !strstr(word, "http");
    else if (equals && (starts_with(word, "--inspect") || glob_matches("--debug?port=*", word)))
        take_address(options, equals + 1);
}

static void take_variable(void *options, char *line)
{
    if (!starts_with(line, "NODE_OPTIONS="))
        return;
    char *rest = strchr(line, '=') + 1;
    for (char *word; (word = strsep(&rest, " \""));)
        if (*word)
            take_option(options, word);
}

static bool enter_namespace(const struct process *process, const char *name)
{
    SCOPED_DESCRIPTOR int fd = openat(process->handle, name, O_RDONLY | O_CLOEXEC);
    return setns(fd, 0) == 0;
}

/* The owner of a rootless container may enter its network from inside its user namespace. */
static bool enter_network(const struct process *process, struct error *error)
{
    struct stat ours = {0}, theirs = {0};
    stat("/proc/self/ns/net", &ours);
    fstatat(process->handle, "ns/net", &theirs, 0);
    return ours.st_ino == theirs.st_ino || enter_namespace(process, "ns/net") ||
           (enter_namespace(process, "ns/user") && enter_namespace(process, "ns/net")) ||
           fail(error, "its inspector would be in a network namespace that we may not enter");
}

/* A port that we could not reach, we could not close either. Neither test sends anything. */
static bool check_port(unsigned port, struct error *error)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    SCOPED_DESCRIPTOR int stream = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    SCOPED_DESCRIPTOR int route = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    setsockopt(stream, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (connect(route, (struct sockaddr *)&address, sizeof address) != 0)
        return fail(error, "it has no loopback interface for its inspector");
    return bind(stream, (struct sockaddr *)&address, sizeof address) == 0 ||
           fail(error, "its inspector's port, %u, is taken", port);
}

static bool send_signal(const struct process *process, const struct inspector_options *options,
                        struct error *error)
{
    SCOPED(process_close) struct process now = PROCESS_CLOSED;
    if (options->is_public)
        return fail(error, "its --inspect-port would open the inspector to other machines");
    if (options->hides_id)
        return fail(error, "its --inspect-publish-uid keeps us out of its inspector");
    if (!check_port(options->port, error) || !process_open(&now, process->pid, error))
        return false;
    if (!process_catches(&now, SIGUSR1))
        return fail(error, "it does not catch SIGUSR1, the signal that opens the inspector");
    return syscall(SYS_pidfd_send_signal, process->handle, SIGUSR1, NULL, 0) == 0 ||
           fail(error, "it could not be sent SIGUSR1: %s", strerror(errno));
}

static void take_wait_channel(void *is_idle, char *line)
{
    *(bool *)is_idle = strstr(line, "ep_poll") || strstr(line, "epoll");
}

static bool is_in_event_loop(const struct process *process)
{
    bool is_idle = false;
    process_visit_lines(process, "wchan", '\n', take_wait_channel, &is_idle);
    return is_idle;
}

/* Tries each of `listeners` that `skipped` lacks, on the given port unless that is 0. */
static int find_inspector(const struct process *process, const struct listeners *listeners,
                          const struct listeners *skipped, unsigned *port)
{
    for (size_t i = 0; i < listeners->list.count; i++) {
        const struct listener *listener = &listeners->list.at[i];
        int fd = (!*port || *port == listener->port) && !listeners_have(skipped, listener)
                     ? inspector_connect(process, listener)
                     : -1;
        if (fd >= 0) {
            *port = listener->port;
            return fd;
        }
    }
    return -1;
}

/* A main thread that is held up opens the port whenever it comes free, so that is waited for. If
 * it opens none, the program has an inspector on a port of its own choice, or uses the signal. */
static int await_inspector(const struct process *process, const struct listeners *before,
                           struct report *report)
{
    SCOPED(listeners_free) struct listeners now = {0};
    bool tried_others = false;
    for (double due = monotonic_seconds() + SECONDS_TO_OPEN;;) {
        bool is_late = monotonic_seconds() > due;
        bool has_had_its_turn = is_late && is_in_event_loop(process);
        poll(NULL, 0, is_late ? SLOW_LOOK_MILLISECONDS : QUICK_LOOK_MILLISECONDS);
        if (!listeners_read(&now, process, &report->error))
            return -1;
        int fd = find_inspector(process, &now, before, &report->opened_port);
        if (fd < 0 && is_late && !tried_others)
            fd = find_inspector(process, before, &(struct listeners){0}, &(unsigned){0});
        tried_others = is_late;
        if (fd >= 0)
            return fd;
        if (has_had_its_turn) {
            error_set(&report->error, ERROR_FAILED,
                      "SIGUSR1 opened no inspector, so the program may use that signal itself");
            return -1;
        }
    }
}

static void run_errand(const struct process *process, const char *expression, struct report *report)
{
    struct inspector_options options = {.port = USUAL_PORT};
    SCOPED(listeners_free) struct listeners before = {0};
    process_visit_lines(process, "environ", '\0', take_variable, &options);
    process_visit_lines(process, "cmdline", '\0', take_option, &options);

    /* Another Holdfast would take our port for one that stays open. */
    SCOPED_DESCRIPTOR int turn = openat(process->handle, ".", O_RDONLY | O_CLOEXEC);
    for (int waited = 0; flock(turn, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waited += SLOW_LOOK_MILLISECONDS) {
        if (waited > NODE_PATIENCE_SECONDS * 1000)
            return;
        poll(NULL, 0, SLOW_LOOK_MILLISECONDS);
    }
    if (!enter_network(process, &report->error) ||
        !listeners_read(&before, process, &report->error))
        return;
    SCOPED_DESCRIPTOR int fd =
        options.port ? find_inspector(process, &before, &(struct listeners){0}, &options.port) : -1;
    if (fd < 0 && send_signal(process, &options, &report->error))
        fd = await_inspector(process, &before, report);
    if (fd < 0)
        return;
    bool is_sent = inspector_send(fd, 1, expression);
    report->succeeded = is_sent && inspector_await(fd, 1, &report->error);
    if (report->opened_port && inspector_send(fd, 2, CLOSING))
        inspector_await(fd, 2, &(struct error){0});
}

/* It keeps none of our descriptors, since whoever reads our output would wait for it. */
_Noreturn static void become_errand(const struct process *process, const char *expression, int pipe)
{
    struct report report = {.error.message = "its inspector could not be used"};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    if (setsid() < 0 || fork() != 0)
        _exit(0);
    int highest = MAX(process->handle, pipe);
    for (int fd = 0; fd < highest; fd++)
        if (fd != process->handle && fd != pipe)
            close(fd);
    syscall(SYS_close_range, highest + 1, ~0U, 0);
    run_errand(process, expression, &report);
    _exit(write(pipe, &report, sizeof report) < 0);
}

bool inspector_evaluate(const struct process *process, const struct snapshot_options *options,
                        const char *expression, unsigned *opened_port, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "%s", strerror(errno));
    SCOPED_DESCRIPTOR int reports = ends[0];
    pid_t child = fork();
    if (child == 0)
        become_errand(process, expression, ends[1]);
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    double deadline = monotonic_seconds() + SECONDS_TO_OPEN + NODE_PATIENCE_SECONDS;
    while (poll(&(struct pollfd){reports, POLLIN, 0}, 1, SLOW_LOOK_MILLISECONDS) <= 0) {
        if (!snapshot_goes_on(options, error))
            return false;
        if (monotonic_seconds() > deadline)
            return fail(error,
                        "its main thread has not answered in %d seconds, as in a long synchronous "
                        "call. If that opens the inspector later, it will be closed at once",
                        NODE_PATIENCE_SECONDS);
    }
    struct report report;
    if (read(reports, &report, sizeof report) != sizeof report)
        return fail(error, "the process that was to use its inspector could not run");
    *opened_port = report.opened_port;
    return report.succeeded || fail(error, "%s", report.error.message);
}

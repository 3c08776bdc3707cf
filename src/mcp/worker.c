#include "mcp/worker.h"

#include "base/confinement.h"
#include "base/descriptor.h"
#include "base/json_memory.h"
#include "mcp/replies.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool send_line(int fd, const json_t *message)
{
    SCOPED_TEXT struct text line = {0};
    char *text = json_dumps(message, JSON_COMPACT);
    text_printf(&line, "%s\n", text ? text : "");
    free_json_text(text);
    size_t sent = 0;
    for (ssize_t now = 0; sent < line.chars.count; sent += (size_t)now)
        if ((now = write(fd, line.chars.at + sent, line.chars.count - sent)) < 0)
            return false;
    return !line.failed;
}

static json_t *receive_line(FILE *in)
{
    char *line = NULL;
    size_t capacity = 0;
    json_t *message =
        getline(&line, &capacity, in) > 0 ? json_loads(line, JSON_ALLOW_NUL, NULL) : NULL;
    free(line);
    return message;
}

/* SIGTERM and not SIGKILL, so that a process that is being dumped is left as it was found. */
static void *end_with_server(void *lifeline)
{
    while (read(*(int *)lifeline, &(char){0}, 1) < 0 && errno == EINTR) {
    }
    kill(getpid(), SIGTERM);
    return NULL;
}

static _Noreturn void serve_calls(const struct worker *worker, int fd, int lifeline)
{
    /* Standard input and output are the protocol's alone. */
    SCOPED_DESCRIPTOR int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0)
        nothing = os_create_in_memory(); /* a bare root has no /dev */
    FILE *calls = fdopen(fd, "r");
    pthread_t watcher;
    sigset_t signals;
    signal(SIGTERM, SIG_DFL);
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    if (!calls || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(nothing, STDOUT_FILENO) < 0 || chdir(worker->allowed->folders[0]) != 0 ||
        pthread_create(&watcher, NULL, end_with_server, &lifeline) != 0)
        _exit(1);
    sigemptyset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    confine_inputs(worker->allowed->folders);
    struct replier replier = {worker->allowed, .work = worker->work};
    for (;;) {
        json_auto_t *parameters = receive_line(calls);
        json_auto_t *reply = parameters ? reply_to_call(&replier, parameters) : NULL;
        if (!reply || !send_line(fd, reply))
            _exit(0);
    }
}

static bool start(struct worker *worker)
{
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    int ends[2] = {-1, -1};
    int lifeline[2] = {-1, -1};
    void *shared =
        mmap(NULL, sizeof(struct work), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    worker->work = shared;
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pipe(lifeline) == 0 ? fork() : -1;
    if (pid == 0) {
        close(ends[0]);
        close(lifeline[1]);
        serve_calls(worker, ends[1], lifeline[0]);
    }
    close_descriptor(&ends[1]);
    close_descriptor(&lifeline[0]);
    worker->lifeline = lifeline[1];
    if (pid > 0 && (worker->replies = fdopen(ends[0], "r")))
        return true;
    close_descriptor(&ends[0]);
    close_descriptor(&lifeline[1]);
    munmap(shared, sizeof(struct work));
    return false;
}

bool worker_begin_call(struct worker *worker, const json_t *parameters, struct error *error)
{
    /* One that was idle may have been ended meanwhile. */
    if (worker->replies && send_line(fileno(worker->replies), parameters))
        return true;
    worker_stop(worker);
    return (start(worker) && send_line(fileno(worker->replies), parameters)) ||
           fail(error, "cannot start the work: %s", strerror(errno));
}

json_t *worker_take_reply(struct worker *worker)
{
    json_t *reply = receive_line(worker->replies);
    if (!reply)
        worker_stop(worker);
    return reply;
}

void worker_stop(struct worker *worker)
{
    if (!worker->replies)
        return;
    close(worker->lifeline);
    fclose(worker->replies);
    munmap(worker->work, sizeof(struct work));
    *worker = (struct worker){.allowed = worker->allowed};
}

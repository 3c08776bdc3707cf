#include "python/control.h"

#include "python/heap/snapshot.h"

#include "common/channel.h"
#include "common/descriptor_passing.h"
#include "common/frozen_copy.h"
#include "common/monotonic.h"
#include "python/blocks.h"
#include "python/features.h"
#include "python/recorder.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define REQUEST_MILLISECONDS 2000
#define REAPING_MILLISECONDS 20
#define MOST_COPIES 8

static struct {
    pthread_t thread;
    _Atomic pid_t thread_id;
    pid_t process; /* 0 unless the thread is there */
    int listener;
    bool is_stopping;
    pid_t copies[MOST_COPIES]; /* that have not been reaped */
    size_t copy_count;
} control;

/* A daemon closes every descriptor, and may have the number for something else by now. */
static bool owns_listener(void)
{
    struct sockaddr_un wanted, found;
    socklen_t size = sizeof found;
    return getsockname(control.listener, (struct sockaddr *)&found, &size) == 0 &&
           size == python_address(getpid(), &wanted) && memcmp(&wanted, &found, size) == 0;
}

/* It is moved off the standard numbers, which are free in a copy or a daemon. */
static int receive_file(int socket)
{
    int fd = receive_descriptor(socket);
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd >= 0)
        close(fd);
    return moved;
}

static int count_interpreters(void)
{
    int count = 0;
    for (PyInterpreterState *at = PyInterpreterState_Head(); at; at = PyInterpreterState_Next(at))
        count++;
    return count;
}

static void write_snapshot(struct channel *channel, int file)
{
    uint64_t start = monotonic_nanoseconds();
    hf_status status = snapshot_write(NULL, file);
    if (status == HF_OK)
        CHANNEL_ADD(channel, "written", decimal((int64_t)(monotonic_nanoseconds() - start)).text,
                    decimal(count_interpreters()).text);
    else
        CHANNEL_ADD(channel, "failed",
                    status == HF_IO_ERROR ? strerror(errno) : hf_status_text(status));
}

/* A collection would run the program's finalizers. */
static bool prepare_copy(void)
{
    bool was_collecting = PyGC_Disable();
    bool is_prepared = features_prepare();
    if (was_collecting)
        PyGC_Enable();
    blocks_search();
    return is_prepared;
}

void PYTHON_SERVE_COPY(int fd)
{
    static struct channel channel;
    struct message request;
    channel = (struct channel){.fd = fd};
    bool is_at_rest = features_freeze();
    int file = receive_file(fd);
    if (!channel_receive(&channel, &request))
        return;
    if (!is_at_rest)
        CHANNEL_ADD(&channel, "unsettled");
    else if (prepare_copy())
        write_snapshot(&channel, file);
    else
        CHANNEL_ADD(&channel, "failed", hf_status_text(HF_NO_MEMORY));
    channel_flush(&channel);
}

static void reap_copies(void)
{
    for (size_t i = 0; i < control.copy_count;)
        if (waitpid(control.copies[i], NULL, WNOHANG | __WALL) == 0)
            i++;
        else
            control.copies[i] = control.copies[--control.copy_count];
}

static void make_copy(struct channel *channel, int lifeline)
{
    uint64_t start = monotonic_nanoseconds();
    errno = EBUSY;
    pid_t copy = control.copy_count < MOST_COPIES ? frozen_copy_fork(lifeline, channel->fd) : -1;
    if (copy == 0) {
        PYTHON_SERVE_COPY(channel->fd);
        frozen_copy_exit(0);
    }
    if (copy < 0) {
        CHANNEL_ADD(channel, "failed", strerror(errno));
        return;
    }
    control.copies[control.copy_count++] = copy;
    CHANNEL_ADD(channel, "forked", decimal((int64_t)(monotonic_nanoseconds() - start)).text);
}

static void answer(struct channel *channel)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct message request;
    if (getsockopt(channel->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != geteuid() && peer.uid != 0) || !channel_wait(channel, REQUEST_MILLISECONDS))
        return;
    int fd = receive_file(channel->fd);
    if (channel_wait(channel, REQUEST_MILLISECONDS) && channel_receive(channel, &request)) {
        PyGILState_STATE state = PyGILState_Ensure();
        /* Holdfast says nothing more until it is answered, unless it has tired of waiting. */
        if (!channel_wait(channel, 0))
            (message_is(&request, "fork") ? make_copy : write_snapshot)(channel, fd);
        PyGILState_Release(state);
        channel_flush(channel);
    }
    if (fd >= 0)
        close(fd);
}

/* It never waits for a copy, since the program waits for it at each fork. */
static void *serve(UNUSED void *nothing)
{
    static struct channel channel;
    control.thread_id = (pid_t)syscall(SYS_gettid);
    pthread_setname_np(pthread_self(), "Holdfast");
    for (; owns_listener(); reap_copies()) {
        struct pollfd caller = {control.listener, POLLIN, 0};
        if (poll(&caller, 1, control.copy_count ? REAPING_MILLISECONDS : -1) <= 0 ||
            !owns_listener())
            continue;
        channel = (struct channel){.fd = accept4(control.listener, NULL, NULL, SOCK_CLOEXEC)};
        if (channel.fd < 0 && errno != EINTR && errno != ECONNABORTED)
            break;
        if (channel.fd >= 0) {
            answer(&channel);
            close(channel.fd);
        }
    }
    return NULL;
}

void control_start(void)
{
    struct sockaddr_un address;
    socklen_t size = python_address(getpid(), &address);
    sigset_t all, before;
    if (control.process == getpid() ||
        (control.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (bind(control.listener, (struct sockaddr *)&address, size) == 0 &&
        listen(control.listener, 4) == 0 && pthread_create(&control.thread, NULL, serve, NULL) == 0)
        control.process = getpid();
    else
        close(control.listener);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* If the program has closed the listener, the thread may wait on it for ever, and is left to. */
void control_stop(void)
{
    while (control.is_stopping) {
        PyThreadState *own = PyEval_SaveThread();
        sched_yield();
        PyEval_RestoreThread(own);
    }
    bool is_running = control.process == getpid() && owns_listener();
    control.process = 0;
    if (!is_running)
        return;
    control.is_stopping = true;
    shutdown(control.listener, SHUT_RDWR);
    PyThreadState *own = PyEval_SaveThread();
    pthread_join(control.thread, NULL);
    /* The kernel counts a thread for a moment after it has been joined. */
    while (syscall(SYS_tgkill, getpid(), control.thread_id, 0) == 0)
        sched_yield();
    PyEval_RestoreThread(own);
    close(control.listener);
    control.is_stopping = false;
}

#include "python/control.h"

#include "python/heap/snapshot.h"

#include "common/channel.h"
#include "common/monotonic.h"
#include "python/protocol.h"
#include "python/recorder.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#define REQUEST_MILLISECONDS 2000

static struct {
    pthread_t thread;
    _Atomic pid_t thread_id;
    pid_t process; /* 0 unless the thread is there */
    int listener;
    bool is_stopping;
} control;

/* A daemon closes every descriptor, and may have the number for something else by now. */
static bool owns_listener(void)
{
    struct sockaddr_un wanted, found;
    socklen_t size = sizeof found;
    return getsockname(control.listener, (struct sockaddr *)&found, &size) == 0 &&
           size == python_address(getpid(), &wanted) && memcmp(&wanted, &found, size) == 0;
}

static void answer(struct channel *channel)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct message request;
    if (getsockopt(channel->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != geteuid() && peer.uid != 0) || !channel_wait(channel, REQUEST_MILLISECONDS) ||
        !channel_receive(channel, &request) || !message_is(&request, "snapshot"))
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    uint64_t start = monotonic_nanoseconds();
    hf_status status = snapshot_write(request.words[1]);
    const char *failure = status == HF_IO_ERROR ? strerror(errno) : hf_status_text(status);
    int64_t pause = (int64_t)(monotonic_nanoseconds() - start);
    PyGILState_Release(state);
    if (status == HF_OK)
        CHANNEL_SEND(channel, "written", decimal(pause).text);
    else
        CHANNEL_SEND(channel, "failed", failure);
}

static void *serve(UNUSED void *nothing)
{
    static struct channel channel;
    control.thread_id = (pid_t)syscall(SYS_gettid);
    pthread_setname_np(pthread_self(), "Holdfast");
    for (int fd;
         owns_listener() && ((fd = accept4(control.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 ||
                             errno == EINTR || errno == ECONNABORTED);) {
        channel = (struct channel){.fd = fd};
        if (fd >= 0) {
            answer(&channel);
            close(fd);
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

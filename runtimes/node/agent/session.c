/* The agent's thread, which answers Holdfast: see node/protocol.h. It runs no JavaScript and makes
 * nothing on V8's heap. */
#include "common/frozen_copy.h"
#include "common/macros.h"
#include "common/monotonic.h"
#include "node/agent/confinement.h"
#include "node/agent/copy.h"
#include "node/agent/heap.h"
#include "node/agent/interrupt.h"
#include "node/agent/runtime.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

struct job {
    struct node_message request;
    int fds[NODE_MOST_DESCRIPTORS]; /* the output and the lifeline; -1 if absent */
    struct node_message reply;
    pid_t copy;
};

static bool say(int socket, enum node_verb verb, int64_t value)
{
    return node_send(socket, (struct node_message){verb, value}, NULL, 0);
}

static bool receive(int socket, struct job *job)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof job->fds)];
    *job = (struct job){.fds = {-1, -1}};
    struct msghdr packet = {.msg_iov = &(struct iovec){&job->request, sizeof job->request},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    ssize_t size = 0;
    while ((size = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR)
        continue;
    const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&packet) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS)
        memcpy(job->fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    return size > 0;
}

static struct node_message list_workers(const struct memory_reader *reader, int socket)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return (struct node_message){NODE_FAILED, errno};
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = 0;
        for (const char *digit = entry->d_name; *digit >= '0' && *digit <= '9'; digit++)
            thread = thread * 10 + *digit - '0';
        if (thread && thread != getpid() && environment_of(reader, thread))
            say(socket, NODE_THREAD, thread);
    }
    closedir(threads);
    return (struct node_message){NODE_DONE, 0};
}

/* On the thread whose heap it is. */
static void carry_out(void *context)
{
    struct job *job = context;
    uint64_t start = monotonic_nanoseconds();
    int cause = 0;
    if (job->request.verb == NODE_MEASURE) {
        job->reply = (struct node_message){NODE_DONE, (int64_t)heap_used()};
        return;
    }
    if (job->fds[job->request.verb == NODE_FORK] < 0)
        cause = EMFILE;
    else if (job->request.verb == NODE_WRITE)
        cause = heap_write(job->fds[0], false);
    else if ((job->copy = copy_begin(job->fds[0], job->fds[1])) < 0)
        cause = errno;
    job->reply = cause
                     ? (struct node_message){NODE_FAILED, cause}
                     : (struct node_message){NODE_DONE, (int64_t)(monotonic_nanoseconds() - start)};
}

static void answer(const struct memory_reader *reader, int socket, struct job *job)
{
    enum node_verb outcome = NODE_DONE;
    if (job->request.verb == NODE_LIST)
        job->reply = list_workers(reader, socket);
    else
        outcome = run_on_thread(reader, socket, (pid_t)job->request.value, carry_out, job);
    for (size_t i = 0; i < COUNT_OF(job->fds); i++)
        if (job->fds[i] >= 0)
            close(job->fds[i]);
    node_send(socket, outcome == NODE_DONE ? job->reply : (struct node_message){outcome, 0}, NULL,
              0);
    if (job->copy > 0)
        say(socket, NODE_ENDED, frozen_copy_reap(job->copy));
}

EXPORTED void holdfast_node_serve(int socket)
{
    struct memory_reader reader;
    if (!runtime_is_known()) {
        say(socket, NODE_UNKNOWN_BUILD, 0);
    } else if (!memory_reader_open(&reader)) {
        say(socket, NODE_FAILED, errno);
    } else {
        confinement_prepare();
        say(socket, NODE_HELLO, NODE_PROTOCOL_VERSION);
        for (struct job job; receive(socket, &job);)
            answer(&reader, socket, &job);
        memory_reader_close(&reader);
    }
}

static void *serve(void *argument)
{
    int socket = (int)(intptr_t)argument;
    prctl(PR_SET_NAME, "Holdfast");
    holdfast_node_serve(socket);
    close(socket);
    return NULL;
}

/* The thread takes none of the program's signals. */
static int start_thread(int socket)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&thread, NULL, serve, (void *)(intptr_t)socket);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? cause : pthread_detach(thread);
}

/* For process.dlopen, which is given the path of Holdfast's socket as `exports.socket`. */
EXPORTED void *napi_register_module_v1(void *env, void *exports)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    void *path = NULL;
    if (napi_get_named_property(env, exports, "socket", &path) != 0 ||
        napi_get_value_string_utf8(env, path, address.sun_path, sizeof address.sun_path, NULL) != 0)
        return exports;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 || start_thread(fd) != 0))
        close(fd);
    return exports;
}

/* What Holdfast and its agent in a Node process say to each other, over a Unix socket that keeps
 * messages apart and carries descriptors.
 *
 *   Holdfast                                  the agent
 *                                             HELLO version
 *   LIST                                      THREAD id for each worker, then DONE
 *   MEASURE thread                            DONE bytes of heap in use
 *   WRITE thread, with a file                 DONE nanoseconds of pause
 *   FORK thread, with a pipe and a lifeline   DONE nanoseconds of pause, then ENDED wait status
 *
 * A failure takes the place of DONE. Threads go by their ids in the process's own namespace. The
 * agent's thread ends when the socket closes, and only the library stays. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#define NODE_AGENT_FILE "libholdfast-node.so"
#define NODE_LEDGER_BOOT_FILE "holdfast-napi.cjs"
#define NODE_PROTOCOL_VERSION 1

/* Takes the connected socket, and answers Holdfast until that closes. */
#define NODE_AGENT_ENTRY "holdfast_node_serve"

/* How long a thread may take to come to a point at which V8 can be interrupted. */
#define NODE_PATIENCE_SECONDS 10

enum node_verb {
    NODE_HELLO,
    NODE_LIST,
    NODE_MEASURE,
    NODE_WRITE,
    NODE_FORK,
    NODE_THREAD,
    NODE_DONE,
    NODE_ENDED,
    NODE_FAILED,     /* with an errno */
    NODE_NOT_LOADED, /* the next message is the loader's reason, as text */
    NODE_UNKNOWN_BUILD,
    NODE_NO_SIGNAL,
    NODE_THREAD_GONE,
    NODE_THREAD_STUCK,
};

/* The statuses with which a copy exits. */
enum node_copy_status { COPY_WROTE, COPY_FAILED, COPY_DEADLOCKED, COPY_UNCONFINED };

struct node_message {
    int64_t verb;
    int64_t value;
};

#define NODE_MOST_DESCRIPTORS 2

static inline bool node_send(int socket, struct node_message message, const int *fds, size_t count)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(NODE_MOST_DESCRIPTORS * sizeof(int))] = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message}, .msg_iovlen = 1};
    if (count) {
        packet.msg_control = control;
        packet.msg_controllen = (socklen_t)CMSG_SPACE(count * sizeof(int));
        struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
        *header = (struct cmsghdr){.cmsg_len = (socklen_t)CMSG_LEN(count * sizeof(int)),
                                   .cmsg_level = SOL_SOCKET,
                                   .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(header), fds, count * sizeof(int));
    }
    return sendmsg(socket, &packet, MSG_NOSIGNAL) == sizeof message;
}

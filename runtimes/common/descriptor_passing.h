/* Passes a descriptor over a Unix socket, along with one byte. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

union descriptor_control {
    struct cmsghdr header;
    int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
};

#define DESCRIPTOR_WORD (CMSG_LEN(0) / sizeof(int))

/* With an `fd` of -1, only the byte is sent. */
static inline bool send_descriptor(int socket, int fd)
{
    union descriptor_control control = {.words = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    control.words[DESCRIPTOR_WORD] = fd;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = fd < 0 ? NULL : &control,
                             .msg_controllen = fd < 0 ? 0 : sizeof control};
    return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

/* -1 if none came. The copier has no recvmsg but this. */
static inline int receive_descriptor(int socket)
{
    union descriptor_control control = {.words = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    return syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC) == 1 &&
                   control.header.cmsg_type == SCM_RIGHTS
               ? control.words[DESCRIPTOR_WORD]
               : -1;
}

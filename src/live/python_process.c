#include "live/python_process.h"

#include "base/descriptor.h"
#include "live/agent.h"
#include "python/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SNAPSHOT_NAME "dump.hfr"

/* -1 unless that very process is listening: anyone may take a name in the abstract namespace. */
static int connect_to(pid_t pid, struct ucred *peer)
{
    struct sockaddr_un address;
    socklen_t size = sizeof *peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, python_address(pid, &address)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) != 0 || peer->pid != pid)
        close_descriptor(&fd);
    return fd;
}

bool python_is_recorded(pid_t pid)
{
    SCOPED_DESCRIPTOR int fd = connect_to(pid, &(struct ucred){0});
    return fd >= 0;
}

bool python_snapshot(pid_t pid, const struct destination *destination, uint64_t *pause,
                     struct error *error)
{
    const char *output = destination->path;
    struct ucred peer = {0};
    struct message reply;
    char path[PATH_MAX];
    if (!absolute_output(output, path, error))
        return false;
    SCOPED(agent_disconnect) struct channel channel = {.fd = connect_to(pid, &peer)};
    if (channel.fd >= 0 && geteuid() != 0 && geteuid() != peer.uid)
        return fail(error, "process %d is another user's; run this as that user or as root", pid);
    SCOPED(shared_folder_remove) struct shared_folder folder = {0};
    if (channel.fd >= 0 && !shared_folder_create_beside(&folder, path, peer.uid, peer.gid, error))
        return false;
    snprintf(path, sizeof path, "%.4080s/" SNAPSHOT_NAME, folder.their_path);
    if (channel.fd < 0 || !CHANNEL_SEND(&channel, "snapshot", path) ||
        !channel_receive(&channel, &reply))
        return fail(error, "process %d ended or forked before its snapshot was written", pid);
    *pause = (uint64_t)message_number(&reply, 1);
    return message_is(&reply, "written")
               ? shared_folder_deliver(&folder, SNAPSHOT_NAME, destination, error)
               : fail(error, "process %d could not write %s: %s", pid, output, reply.words[1]);
}

#include "live/python_process.h"

#include "base/descriptor.h"
#include "live/agent.h"
#include "live/shared_folder.h"
#include "python/protocol.h"

#include <fcntl.h>
#include <sys/stat.h>

#define SNAPSHOT_NAME "dump.hfr"

/* -1 unless that very process is listening: anyone may take a name in the abstract namespace. */
static int connect_to(pid_t pid)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, python_address(pid, &address)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != pid)
        close_descriptor(&fd);
    return fd;
}

bool python_is_recorded(const struct process *process)
{
    SCOPED_DESCRIPTOR int fd = connect_to(process->pid);
    return fd >= 0;
}

static bool check_options(const struct snapshot_options *options, struct error *error)
{
    if (options->gzip)
        return fail_usage(error, "Python cannot compress its snapshot; do that afterwards");
    if (options->no_gc || options->force)
        return fail_usage(error, "--no-gc and --force are for a JVM, not for Python");
    return options->method == METHOD_AUTOMATIC || options->method == METHOD_RUNTIME ||
           fail_usage(error, "Python takes only --method runtime");
}

bool python_snapshot(const struct process *process, const struct snapshot_options *options,
                     struct snapshot_result *result, struct error *error)
{
    const char *output = options->output.path;
    pid_t pid = process->pid;
    struct message reply;
    struct stat written = {0};
    char path[PATH_MAX];
    SCOPED(shared_folder_remove) struct shared_folder folder = {0};
    if (!check_options(options, error) || !shared_folder_create(&folder, process, output, error) ||
        !shared_folder_hand_over(&folder, process, NULL, error))
        return false;
    progress_begin(options->progress, "waiting for Python's snapshot", 0);
    SCOPED(agent_disconnect) struct channel channel = {.fd = connect_to(pid)};
    snprintf(path, sizeof path, "%.4080s/" SNAPSHOT_NAME, folder.their_path);
    if (channel.fd < 0 || !CHANNEL_SEND(&channel, "snapshot", path) ||
        !channel_receive(&channel, &reply))
        return fail(error, "process %d ended or forked before its snapshot was written", pid);
    if (!message_is(&reply, "written"))
        return fail(error, "process %d could not write %s: %s", pid, output, reply.words[1]);
    fstatat(folder.ours.fd, SNAPSHOT_NAME, &written, AT_SYMLINK_NOFOLLOW);
    result->method = METHOD_RUNTIME;
    result->bytes = (uint64_t)written.st_size;
    result->pause = (uint64_t)message_number(&reply, 1);
    result->pause_is_exact = true;
    return shared_folder_deliver(&folder, SNAPSHOT_NAME, &options->output, error);
}

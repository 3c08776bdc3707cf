#include "live/node/node_agent.h"

#include "base/descriptor.h"
#include "common/descriptor_passing.h"
#include "live/node/loading.h"

#include <poll.h>

#define TICK_MILLISECONDS 100

static bool load(struct node_agent *agent, struct agent_loading *loading, struct error *error)
{
    struct error untraced, refusal;
    if (load_by_tracing(loading, &untraced))
        return true;
    if (loading->is_forbidden)
        return fail(error, "%s", untraced.message);
    if (!load_by_inspector(loading, &refusal))
        return fail_as(error, refusal.code, "cannot attach to Node %d: %.400s. Besides, %.500s",
                       agent->process->pid, refusal.message, untraced.message);
    if (loading->opened_port)
        error_set(&agent->caveat, ERROR_FAILED,
                  "the inspector was open on port %u for a moment, because %.500s",
                  loading->opened_port, untraced.message);
    return true;
}

static void agent_loading_close(struct agent_loading *loading)
{
    close_descriptor(&loading->library);
}

static bool await(const struct node_agent *agent, int fd, int seconds, struct error *error)
{
    for (int64_t ticks = 0; poll(&(struct pollfd){fd, POLLIN, 0}, 1, TICK_MILLISECONDS) <= 0;
         ticks++) {
        if (!snapshot_goes_on(agent->options, error))
            return false;
        if (seconds && ticks * TICK_MILLISECONDS > seconds * 1000)
            return fail(error, "the agent did not start in Node %d", agent->process->pid);
    }
    return true;
}

static bool check_greeting(const struct node_agent *agent, struct error *error)
{
    struct node_message hello;
    struct error cause;
    pid_t pid = agent->process->pid;
    if (!node_agent_receive(agent, &hello, error))
        return false;
    if (hello.verb == NODE_NOT_LOADED) {
        ssize_t size = recv(agent->socket, cause.message, sizeof cause.message, 0);
        return fail(error, "Node %d could not load the agent: %.*s", pid, (int)MAX(size, 0),
                    cause.message);
    }
    if (hello.verb != NODE_HELLO && !fail_as_agent_says(&hello, &cause))
        return fail(error, "cannot attach to Node %d: %s", pid, cause.message);
    return hello.value == NODE_PROTOCOL_VERSION ||
           fail(error, "Node %d has the agent of another release of Holdfast; use that release",
                pid);
}

bool node_agent_connect(struct node_agent *agent, struct error *error)
{
    const struct process *process = agent->process;
    SCOPED(shared_folder_remove) struct shared_folder folder = {0};
    SCOPED_DESCRIPTOR int listener = -1;
    SCOPED(agent_loading_close)
    struct agent_loading loading = {process, agent->options, &folder, .library = -1};
    if (process->stopped)
        return fail(error, "Node %d is stopped; let it continue first", process->pid);
    if (!shared_folder_create_small(&folder, process, error) ||
        !shared_folder_listen(&folder, process, SOCK_SEQPACKET, &listener, loading.socket_path,
                              error) ||
        !shared_folder_hand_over(&folder, process, NULL, error) || !load(agent, &loading, error) ||
        !await(agent, listener, NODE_PATIENCE_SECONDS, error))
        return false;
    agent->socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (agent->socket < 0 ||
        (loading.library >= 0 && !send_descriptor(agent->socket, loading.library)))
        return fail(error, "cannot talk to the agent in Node %d: %s", process->pid,
                    strerror(errno));
    return await(agent, agent->socket, NODE_PATIENCE_SECONDS, error) &&
           check_greeting(agent, error);
}

void node_agent_close(struct node_agent *agent)
{
    close_descriptor(&agent->socket);
}

bool node_agent_send(const struct node_agent *agent, enum node_verb verb, pid_t thread,
                     const int *fds, size_t count, struct error *error)
{
    return node_send(agent->socket, (struct node_message){verb, thread}, fds, count) ||
           fail(error, "Node %d ended", agent->process->pid);
}

bool node_agent_receive(const struct node_agent *agent, struct node_message *message,
                        struct error *error)
{
    return await(agent, agent->socket, 0, error) &&
           (recv(agent->socket, message, sizeof *message, 0) == sizeof *message ||
            fail(error, "Node %d ended", agent->process->pid));
}

bool fail_as_agent_says(const struct node_message *message, struct error *error)
{
    switch (message->verb) {
    case NODE_UNKNOWN_BUILD:
        return fail(error, "it lacks functions that the agent needs, which Node 20 to 24 export");
    case NODE_NO_SIGNAL:
        return fail(error, "it handles both SIGURG and SIGWINCH, and the agent needs one of them");
    case NODE_THREAD_GONE:
        return fail(error, "it is starting or ending");
    case NODE_THREAD_STUCK:
        return fail(error,
                    "it has been in native code for %d seconds, as in a long synchronous call. Try "
                    "again when that has returned",
                    NODE_PATIENCE_SECONDS);
    default:
        return fail(error, "%s", strerror((int)message->value));
    }
}

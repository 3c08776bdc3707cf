#include "live/node/node_agent.h"

#include "base/descriptor.h"
#include "live/agent.h"
#include "live/node/inspector.h"
#include "live/shared_folder.h"

#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <stdlib.h>

#define TICK_MILLISECONDS 100

static void take_agent(void *agent, const char *path, const char *permissions)
{
    if (permissions[2] == 'x' && strcmp(file_name_of(path), NODE_AGENT_FILE) == 0)
        snprintf(agent, PATH_MAX, "%s", path);
}

/* One that it has already is used again, or each snapshot would leave another. */
static bool provide_agent(const struct process *process, const struct shared_folder *folder,
                          char path[PATH_MAX], struct error *error)
{
    *path = '\0';
    process_visit_mapped_files(process, take_agent, path);
    return *path || ((binding_locate(NODE_AGENT_FILE, path) ||
                      fail(error, "this Holdfast has no " NODE_AGENT_FILE)) &&
                     shared_folder_provide(folder, process, path, error));
}

static void free_string(char **string)
{
    free(*string);
}

static bool load_by_inspector(struct node_agent *agent, const char *library, const char *socket,
                              struct error *error)
{
    json_auto_t *arguments = json_pack("[{s{ss}} s]", "exports", "socket", socket, library);
    SCOPED(free_string) char *list = json_dumps(arguments, JSON_ENSURE_ASCII);
    SCOPED_TEXT struct text expression = {0};
    if (!list)
        return fail(error, "the agent's path is not UTF-8");
    text_printf(&expression, "void process.dlopen(...%s)", list);
    return text_check(&expression, error) &&
           inspector_evaluate(agent->process, agent->options, text_string(&expression),
                              &agent->opened_port, error);
}

static bool load(struct node_agent *agent, const char *library, const char *socket,
                 struct error *error)
{
    struct error refusal;
    return load_by_inspector(agent, library, socket, &refusal) ||
           fail_as(error, refusal.code, "cannot attach to Node %d: %s", agent->process->pid,
                   refusal.message);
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
    char library[PATH_MAX];
    char socket[PATH_MAX];
    if (process->stopped)
        return fail(error, "Node %d is stopped; let it continue first", process->pid);
    if (!shared_folder_create(&folder, process, NULL, error) ||
        !provide_agent(process, &folder, library, error) ||
        !shared_folder_listen(&folder, process, SOCK_SEQPACKET, &listener, socket, error) ||
        !shared_folder_hand_over(&folder, process, NULL, error) ||
        !load(agent, library, socket, error) ||
        !await(agent, listener, NODE_PATIENCE_SECONDS, error))
        return false;
    agent->socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return (agent->socket >= 0 || fail(error, "cannot hear the agent: %s", strerror(errno))) &&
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

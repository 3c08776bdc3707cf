#include "live/agent.h"

#include "base/descriptor.h"
#include "jvm/protocol.h"
#include "live/attach.h"
#include "live/bindings.h"
#include "live/frozen_copy.h"
#include "live/shared_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define HELLO_MILLISECONDS 30000

bool agent_check(struct error *error)
{
    return binding_exists(JVM_AGENT_FILE) ||
           fail(error, "this Holdfast has no JVM agent (" JVM_AGENT_FILE "); build it again with "
                       "JDK 11 or later installed");
}

/* By the descriptor that the agent may have kept: see jvm/agent.c. */
static bool find_kept_agent(const struct process *process, char path[PATH_MAX])
{
    int fd = openat(process->handle, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        close_descriptor(&fd);
        return false;
    }
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(listing));) {
        char target[PATH_MAX] = "";
        is_found = readlinkat(fd, entry->d_name, target, sizeof target - 1) > 0 &&
                   strstr(target, "/" JVM_AGENT_FILE);
        snprintf(path, PATH_MAX, "/proc/self/fd/%s", entry->d_name);
    }
    closedir(listing);
    return is_found;
}

/* One that it has already must be used again, as two would both hook JNI. glibc's loader knows that
 * one by its name even if the file is gone. */
static bool provide_agent(const struct jvm_process *process, struct shared_folder *folder,
                          char path[PATH_MAX], struct error *error)
{
    if (*process->agent)
        return find_kept_agent(&process->os, path) || strcpy(path, process->agent);
    return agent_check(error) &&
           shared_folder_provide(folder, &process->os, JVM_AGENT_FILE, path, error);
}

static bool explain_refusal(const struct jvm_process *process, const struct attach_reply *reply,
                            struct error *error)
{
    const char *said = text_string(&reply->text);
    if (strstr(said, "EnableDynamicAgentLoading"))
        return fail(error,
                    "JVM %d allows no agent to be loaded; start it with "
                    "-XX:+EnableDynamicAgentLoading, or under holdfast record",
                    process->os.pid);
    return fail(error,
                "JVM %d could not load the agent, which needs a /tmp that allows execution and a C "
                "library that it was built for. It said: %.500s",
                process->os.pid, *said ? said : "nothing");
}

/* The reply says little, and differs between versions. An agent that loaded has connected. With
 * `frozen`, it forks the JVM, and has two more connections for the copy. */
static bool load_agent(const struct jvm_process *process, struct channel *channel, int frozen[2],
                       bool *is_full, struct error *error)
{
    SCOPED(shared_folder_remove) struct shared_folder folder = {0};
    SCOPED(attach_reply_free) struct attach_reply reply = {0};
    SCOPED_DESCRIPTOR int listener = -1;
    char agent[PATH_MAX];
    char option[sizeof JVM_FREEZE_OPTION + PATH_MAX];
    char *socket_path = stpcpy(option, frozen ? JVM_FREEZE_OPTION : "");
    if (!shared_folder_create(&folder, &process->os, NULL, error) ||
        !provide_agent(process, &folder, agent, error) ||
        !shared_folder_listen(&folder, &process->os, SOCK_STREAM, &listener, socket_path, error) ||
        !shared_folder_hand_over(&folder, &process->os, NULL, error))
        return false;
    /* The copy may greet us before its watch starts. A connection inherits this. */
    if (frozen && !ask_for_senders(listener))
        return fail(error, "%s", strerror(errno));
    if (!attach_ask(process, (const char *[]){"load", agent, "true", option}, &reply, error))
        return false;
    channel->fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (channel->fd < 0)
        return explain_refusal(process, &reply, error);
    for (int i = 0; frozen && i < 2; i++)
        frozen[i] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    shared_folder_remove(&folder);
    struct message hello;
    if (!channel_wait(channel, HELLO_MILLISECONDS) || !channel_receive(channel, &hello))
        return fail(error, "the agent could not start a thread in JVM %d, whose heap may be full",
                    process->os.pid);
    if ((*is_full = message_is(&hello, "full")))
        return fail(error, "the heap of JVM %d is too nearly full for the agent to work safely",
                    process->os.pid);
    return (message_is(&hello, "hello") && strcmp(hello.words[1], JVM_PROTOCOL_VERSION) == 0) ||
           fail(error,
                "JVM %d has the agent of another release of Holdfast; use that release, or "
                "restart the JVM",
                process->os.pid);
}

bool agent_connect(const struct jvm_process *process, bool may_collect, struct channel *channel,
                   struct error *error)
{
    bool is_full = false;
    if (load_agent(process, channel, NULL, &is_full, error))
        return true;
    agent_disconnect(channel);
    return is_full && may_collect && attach_collect(process, error) &&
           load_agent(process, channel, NULL, &is_full, error);
}

bool agent_freeze(const struct jvm_process *process, struct channel *agent, int *lifeline,
                  struct channel *copy, struct error *error)
{
    int frozen[2] = {-1, -1};
    bool loaded = load_agent(process, agent, frozen, &(bool){0}, error);
    if (!loaded)
        close_descriptor(&frozen[0]);
    *lifeline = frozen[0];
    copy->fd = frozen[1];
    return loaded;
}

bool agent_receive(struct channel *channel, const char *verb, struct message *message,
                   struct error *error)
{
    if (!channel_receive(channel, message))
        return fail(error, "the JVM ended");
    return message_is(message, verb) || fail(error, "%s", message->words[1]);
}

bool agent_expect(struct channel *channel, const char *verb, struct error *error)
{
    return agent_receive(channel, verb, &(struct message){0}, error);
}

void agent_disconnect(struct channel *channel)
{
    close_descriptor(&channel->fd);
}

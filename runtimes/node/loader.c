#include "node/loader.h"

#include "common/descriptor_passing.h"
#include "node/protocol.h"

#include <dlfcn.h>

/* The loader goes on knowing a library by this name, so it is one that no program would use. */
#define BEFORE_DESCRIPTOR "/proc/self/./fd/./"

static void send_failure(int socket, const char *why)
{
    struct node_message message = {NODE_NOT_LOADED, 0};
    size_t length = 0;
    while (why[length++])
        continue;
    syscall(SYS_sendto, socket, &message, sizeof message, MSG_NOSIGNAL, NULL, 0);
    syscall(SYS_sendto, socket, why, length, MSG_NOSIGNAL, NULL, 0);
}

static void load_agent(struct node_loader *loader, int socket, int file)
{
    char path[] = BEFORE_DESCRIPTOR "0123456789";
    char *end = path + sizeof BEFORE_DESCRIPTOR;
    for (int rest = file / 10; rest; rest /= 10)
        end++;
    *end = '\0';
    for (int rest = file; end >= path + sizeof BEFORE_DESCRIPTOR; rest /= 10)
        *--end = (char)('0' + rest % 10);
    void *agent = loader->thread.dlopen(path, RTLD_NOW);
    if (!agent || !(loader->serve = loader->thread.dlsym(agent, NODE_AGENT_ENTRY)))
        send_failure(socket, loader->thread.dlerror());
}

void injected_work(struct injected_thread *thread)
{
    struct node_loader *loader = (struct node_loader *)thread;
    int socket = (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (socket < 0)
        return;
    if (syscall(SYS_connect, socket, &loader->address, sizeof loader->address) == 0) {
        int file = loader->serve ? -1 : receive_descriptor(socket);
        if (file >= 0) {
            load_agent(loader, socket, file);
            syscall(SYS_close, file);
        }
        if (loader->serve)
            loader->serve(socket);
    }
    syscall(SYS_close, socket);
}

/* Stands in for a JVM on musl, of which Debian and conda-forge have none. It answers an attach by
 * loading the agent, and replies with the agent's address or the loader's complaint. It has no
 * JVMTI to give, so the agent then gives up. It is built as libjvm.so, and is the first process. */
#include <dlfcn.h>
#include <jni.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static jint JNICALL get_no_environment(JavaVM *vm, void **environment, jint version)
{
    (void)vm, (void)version;
    *environment = NULL;
    return JNI_EVERSION;
}

static void answer(int client)
{
    static const struct JNIInvokeInterface_ FUNCTIONS = {.GetEnv = get_no_environment};
    static JavaVM vm = &FUNCTIONS;
    char request[4096] = "";
    if (read(client, request, sizeof request - 1) <= 0)
        return;
    void *agent = dlopen(request + sizeof "1" + sizeof "load", RTLD_NOW);
    jint (*on_attach)(JavaVM *, char *, void *) = agent ? dlsym(agent, "Agent_OnAttach") : NULL;
    if (on_attach)
        dprintf(client, "%d\nagent at %p\n", on_attach(&vm, request, NULL), (void *)on_attach);
    else
        dprintf(client, "-1\n%s\n", dlerror());
}

int main(void)
{
    struct sockaddr_un address = {AF_UNIX, "/tmp/.java_pid1"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8))
        return 1;
    dprintf(STDOUT_FILENO, "ok\n");
    struct pollfd waits[] = {{listener, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    while (poll(waits, 2, -1) > 0 && !waits[1].revents) {
        int client = accept(listener, NULL, NULL);
        answer(client);
        close(client);
    }
    return 0;
}

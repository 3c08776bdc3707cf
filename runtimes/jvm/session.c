#include "jvm/session.h"

#include "jvm/features.h"
#include "jvm/frozen_dump.h"
#include "jvm/headroom.h"
#include "jvm/protocol.h"
#include "jvm/snapshot.h"
#include "jvm/trace/tracing.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct session {
    struct channel channel;
    jweak attach_thread;
};

static void record(JNIEnv *jni, struct channel *channel, const char *text)
{
    struct settings settings;
    const char *failure = settings_parse(text, &settings) ? features_start(jni, &settings)
                                                          : "the request makes no sense";
    if (failure) {
        CHANNEL_SEND(channel, "failed", failure);
        return;
    }
    struct message stop;
    CHANNEL_SEND(channel, "recording", decimal(tracing_method_count()).text, tracing_unmatched());
    channel_receive(channel, &stop);
    features_stop(jni);
    CHANNEL_SEND(channel, "stopped");
}

static void serve(JNIEnv *jni, void *context)
{
    struct session *session = context;
    struct channel *channel = &session->channel;
    struct message request;
    if (jni && CHANNEL_SEND(channel, "hello", JVM_PROTOCOL_VERSION) &&
        channel_receive(channel, &request)) {
        if (message_is(&request, "record"))
            record(jni, channel, request.words[1]);
        else if (message_is(&request, "snapshot"))
            snapshot_accompany(jni, channel, request.words[1], session->attach_thread);
    }
    if (jni)
        jvm.plain->DeleteWeakGlobalRef(jni, session->attach_thread);
    close(channel->fd);
    free(session);
}

/* -1 unless the listener is the JVM's own user, or root. */
static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    socklen_t size = sizeof peer;
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                   (peer.uid == geteuid() || peer.uid == 0)))
        return fd;
    close(fd);
    return -1;
}

/* It needs no thread of the JVM's but this one, so a full heap is no obstacle. */
static bool start_frozen(JNIEnv *jni, const char *socket_path)
{
    struct channel *channel = calloc(1, sizeof *channel);
    int fds[3];
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = channel && (!i || fds[i - 1] >= 0) ? connect_to(socket_path) : -1;
    if (fds[2] >= 0) {
        channel->fd = fds[0];
        CHANNEL_SEND(channel, "hello", JVM_PROTOCOL_VERSION);
        frozen_dump_start(jni, channel, fds[1], fds[2]);
        return true;
    }
    for (size_t i = 0; fds[i] >= 0; i++)
        close(fds[i]);
    free(channel);
    return false;
}

bool session_start(const char *socket_path)
{
    void *jni = NULL;
    jthread current = NULL;
    if ((*jvm.vm)->GetEnv(jvm.vm, &jni, JNI_VERSION_1_6) != JNI_OK ||
        (*jvm.jvmti)->GetCurrentThread(jvm.jvmti, &current))
        return false;
    if (strncmp(socket_path, JVM_FREEZE_OPTION, strlen(JVM_FREEZE_OPTION)) == 0)
        return start_frozen(jni, socket_path + strlen(JVM_FREEZE_OPTION));
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return false;
    session->attach_thread = jvm.plain->NewWeakGlobalRef(jni, current);
    session->channel.fd = connect_to(socket_path);
    bool is_full = session->channel.fd >= 0 && !heap_has_room_for_frames(jni, NULL);
    if (is_full)
        CHANNEL_SEND(&session->channel, "full");
    else if (session->channel.fd >= 0 && jvm_start_thread("Holdfast", serve, session))
        return true;
    if (session->channel.fd >= 0)
        close(session->channel.fd);
    jvm.plain->DeleteWeakGlobalRef(jni, session->attach_thread);
    free(session);
    return is_full;
}

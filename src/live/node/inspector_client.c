#include "live/node/inspector_client.h"

#include "base/descriptor.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define GREETING_SECONDS 5
#define LONGEST_MESSAGE 65535

/* RFC 6455, section 5.2. */
#define WHOLE_TEXT_FRAME 0x81
#define MASKED 0x80
#define LENGTH_IN_TWO_BYTES 126
#define MASK_SIZE 4

static bool set_patience(int socket, time_t seconds)
{
    struct timeval patience = {seconds, 0};
    return setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0;
}

static bool send_all(int socket, const void *bytes, size_t size)
{
    return send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    return !size || recv(socket, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

/* Reads up to the first `end`, and not a byte more. */
static bool receive_until(int socket, const char *end, char *text, size_t size)
{
    for (size_t length = 0; length + 1 < size && receive_all(socket, text + length, 1);) {
        text[++length] = '\0';
        if (ends_with(text, end))
            return true;
    }
    return false;
}

/* Gives the socket once the head of an answer with that status has come, or -1. Nothing is sent
 * unless the port was the process's both before and after it was connected to. */
static int request(const struct process *process, const struct listener *listener, const char *path,
                   const char *headers, const char *status)
{
    SCOPED(listeners_free) struct listeners now = {0};
    char text[4096];
    int length =
        snprintf(text, sizeof text, "GET /%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", path, headers);
    int fd = socket(listener->address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!set_patience(fd, GREETING_SECONDS) ||
        connect(fd, &listener->address.any, sizeof listener->address) != 0 ||
        !listeners_read(&now, process, &(struct error){0}) || !listeners_have(&now, listener) ||
        !send_all(fd, text, (size_t)length) || !receive_until(fd, "\r\n\r\n", text, sizeof text) ||
        !glob_matches(status, text))
        close_descriptor(&fd);
    return fd;
}

int inspector_connect(const struct process *process, const struct listener *listener)
{
    char text[4096];
    char id[64];
    SCOPED_DESCRIPTOR int list = request(process, listener, "json/list", "", "HTTP/1.? 200 *");
    if (list < 0 || !receive_until(list, "\"id\": \"", text, sizeof text) ||
        !strstr(text, "node.js instance") || !receive_until(list, "\"", text, sizeof text) ||
        sscanf(text, "%63[0-9a-f-]", id) != 1)
        return -1;
    int fd = request(process, listener, id,
                     "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                     "Sec-WebSocket-Key: aG9sZGZhc3QgY2xpZW50IQ==\r\n",
                     "HTTP/1.1 101 *");
    if (!set_patience(fd, 0))
        close_descriptor(&fd);
    return fd;
}

/* A mask guards against proxies, and there are none, so ours is zero. */
bool inspector_send(int socket, int id, const char *expression)
{
    uint8_t frame[4 + MASK_SIZE + LONGEST_MESSAGE] = {WHOLE_TEXT_FRAME,
                                                      MASKED | LENGTH_IN_TWO_BYTES};
    json_auto_t *message =
        json_pack("{si ss s{ss sb sb}}", "id", id, "method", "Runtime.evaluate", "params",
                  "expression", expression, "silent", true, "includeCommandLineAPI", true);
    char *text = (char *)frame + 4 + MASK_SIZE;
    size_t length = json_dumpb(message, text, LONGEST_MESSAGE, JSON_COMPACT);
    if (!length || length > LONGEST_MESSAGE)
        return false;
    for (; length < LENGTH_IN_TWO_BYTES; length++) /* a shorter one would need another header */
        text[length] = ' ';
    frame[2] = (uint8_t)(length >> 8);
    frame[3] = (uint8_t)length;
    return send_all(socket, frame, 4 + MASK_SIZE + length);
}

static json_t *receive_message(int socket)
{
    uint8_t head[2];
    char text[LONGEST_MESSAGE];
    if (!receive_all(socket, head, sizeof head) || head[0] != WHOLE_TEXT_FRAME ||
        head[1] > LENGTH_IN_TWO_BYTES)
        return NULL;
    size_t length = head[1];
    if (length == LENGTH_IN_TWO_BYTES)
        length = receive_all(socket, head, sizeof head) ? (size_t)head[0] << 8 | head[1] : 0;
    return receive_all(socket, text, length) ? json_loadb(text, length, 0, NULL) : NULL;
}

bool inspector_await(int socket, int id, struct error *error)
{
    for (;;) {
        json_auto_t *message = receive_message(socket);
        const char *thrown = NULL;
        if (!message)
            return fail(error, "its inspector closed");
        if (json_integer_value(json_object_get(message, "id")) != id)
            continue;
        if (json_unpack(message, "{s{s{s{ss}}}}", "result", "exceptionDetails", "exception",
                        "description", &thrown) != 0)
            json_unpack(message, "{s{ss}}", "error", "message", &thrown);
        return !thrown ||
               fail(error, "it said \"%.*s\"", (int)MIN(strcspn(thrown, "\n"), 300), thrown);
    }
}

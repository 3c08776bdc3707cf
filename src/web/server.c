#include "web/server.h"

#include "base/os.h"
#include "web/html.h"
#include "web/http_library.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

#define LONGEST_REQUEST (64 * KIB)
#define IDLE_SECONDS 60

/* A page on another site can reach loopback under its own name, by DNS. The port may be any, since
 * a tunnel's other end has its own. */
static bool is_loopback_name(const char *host)
{
    static const char *const NAMES[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(NAMES); i++) {
        if (strncasecmp(host, NAMES[i], strlen(NAMES[i])) != 0)
            continue;
        const char *rest = host + strlen(NAMES[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* What follows `/TOKEN/`, or NULL. It takes as long whichever character is wrong. */
static const char *past_token(const struct server *server, const char *path)
{
    if (strlen(path) < TOKEN_LENGTH + 2 || path[0] != '/' || path[TOKEN_LENGTH + 1] != '/')
        return NULL;
    volatile int difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= path[1 + i] ^ server->token[i];
    return difference ? NULL : path + TOKEN_LENGTH + 2;
}

struct parameters {
    struct parameter at[MOST_PARAMETERS + 1];
    size_t count;
    bool is_malformed;
};

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    struct parameters *parameters = context;
    parameters->is_malformed = parameters->count == MOST_PARAMETERS || !value ||
                               strlen(name) != name_size || strlen(value) != value_size;
    if (parameters->is_malformed)
        return MHD_NO;
    parameters->at[parameters->count++] = (struct parameter){name, value};
    return MHD_YES;
}

/* There is a place for each connection. */
static struct running *take_place(struct server *server, int socket)
{
    struct running *place = server->running;
    pthread_mutex_lock(&server->lock);
    while (place->is_taken)
        place++;
    place->is_taken = true;
    place->socket = socket;
    place->cancelled = server->is_stopping;
    pthread_mutex_unlock(&server->lock);
    return place;
}

static void answer_question(struct server *server, struct MHD_Connection *connection,
                            const char *view, struct reply *reply)
{
    struct parameters parameters = {0};
    http.get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &parameters);
    if (parameters.is_malformed) {
        reply_with_error(reply, MHD_HTTP_BAD_REQUEST,
                         "there are too many parameters, or one has no value or has a NUL");
        return;
    }
    struct running *place = take_place(
        server,
        http.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    reply_with_view(server->explorer, view, parameters.at, &place->cancelled, reply);
    pthread_mutex_lock(&server->lock);
    place->is_taken = false;
    pthread_mutex_unlock(&server->lock);
}

static enum MHD_Result send_reply(const struct server *server, struct MHD_Connection *connection,
                                  unsigned status, const char *type, const struct text *body)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", text_string(&server->policy)},
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Allow", "GET, HEAD"},
    };
    struct MHD_Response *response =
        body->failed ? NULL
                     : http.create_response_from_buffer(body->chars.count, body->chars.at,
                                                        MHD_RESPMEM_MUST_COPY);
    enum MHD_Result sent = response ? MHD_YES : MHD_NO;
    for (size_t i = 0; sent && i < COUNT_OF(headers); i++)
        sent = http.add_response_header(response, headers[i][0], headers[i][1]);
    sent = sent ? http.queue_response(connection, status, response) : MHD_NO;
    http.destroy_response(response);
    return sent;
}

/* A reply to the first call, before any body has been read, closes the connection. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              // NOLINTNEXTLINE(readability-non-const-parameter): the library's
                              size_t *body_size, void **was_seen)
{
    (void)version, (void)body, (void)body_size;
    struct server *server = context;
    struct reply reply = {0};
    const char *route = past_token(server, path);
    const char *length =
        http.lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    if (!is_loopback_name(http.lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        reply_with_error(&reply, MHD_HTTP_FORBIDDEN, "the host must be localhost or 127.0.0.1");
    else if (!route)
        reply_with_error(&reply, MHD_HTTP_FORBIDDEN,
                         "use the whole URL that holdfast serve printed");
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        reply_with_error(&reply, MHD_HTTP_METHOD_NOT_ALLOWED, "the method must be GET");
    else if ((length && strcmp(length, "0") != 0) ||
             http.lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding"))
        reply_with_error(&reply, MHD_HTTP_BAD_REQUEST, "a request has no body");
    else if (!*was_seen)
        return *was_seen = server, MHD_YES;
    else if (!*route)
        return send_reply(server, connection, MHD_HTTP_OK, "text/html; charset=utf-8",
                          &server->explorer->page);
    else if (starts_with(route, "section/"))
        reply_with_section(server->explorer, route + strlen("section/"),
                           http.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "limit"),
                           &reply);
    else if (starts_with(route, "api/"))
        answer_question(server, connection, route + strlen("api/"), &reply);
    else
        reply_with_error(&reply, MHD_HTTP_NOT_FOUND, "there is no such page");
    enum MHD_Result sent =
        send_reply(server, connection, reply.status, "application/json", &reply.body);
    text_free(&reply.body);
    return sent;
}

static bool make_token(struct server *server, struct error *error)
{
    uint8_t bytes[TOKEN_LENGTH / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        return fail(error, "cannot make a token: %s", strerror(errno));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(server->token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool server_start(struct server *server, struct explorer *explorer, uint16_t port,
                  struct error *error)
{
    *server = (struct server){explorer, .lock = PTHREAD_MUTEX_INITIALIZER};
    add_policy(&server->policy, true);
    text_add(&server->policy, "; frame-ancestors 'none'");
    if (!text_check(&server->policy, error) || !make_token(server, error))
        return false;
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    errno = 0;
    server->daemon = http.start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, port, NULL,
        NULL, handle, server, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LONGEST_REQUEST,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)THREAD_STACK_SIZE, MHD_OPTION_END);
    if (!server->daemon)
        return fail(error, "cannot listen on port %u: %s", port, strerror(errno));
    server->port = http.get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return true;
}

void server_cancel_abandoned(struct server *server)
{
    pthread_mutex_lock(&server->lock);
    for (struct running *place = server->running; place < server->running + MOST_CONNECTIONS;
         place++)
        if (place->is_taken && (server->is_stopping || os_peer_has_left(place->socket)))
            place->cancelled = true;
    pthread_mutex_unlock(&server->lock);
}

void server_stop(struct server *server)
{
    pthread_mutex_lock(&server->lock);
    server->is_stopping = true;
    pthread_mutex_unlock(&server->lock);
    server_cancel_abandoned(server);
    http.stop_daemon(server->daemon);
    text_free(&server->policy);
}

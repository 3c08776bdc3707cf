#include "web/commands.h"
#include "web/http_library.h"
#include "web/server.h"

#include <signal.h>

struct serve_options {
    uint32_t port;
};
DEFINE_OPTIONS(serve_options)

#define TICK_NANOSECONDS 50000000

/* From `build`, which shows its progress, to `run`. A process serves once. */
static struct explorer explorer;

static bool build(struct answer *answer)
{
    if (!http_load(answer->error))
        return false;
    if (explorer_init(&explorer, answer))
        return true;
    explorer_free(&explorer);
    return false;
}

static void announce(const struct server *server, FILE *out, bool as_json)
{
    fprintf(out, as_json ? "{\"url\": \"http://127.0.0.1:%u/%s/\"}\n" : "http://127.0.0.1:%u/%s/\n",
            server->port, server->token);
    fflush(out);
    if (!as_json)
        fprintf(
            stderr,
            "Open that in a browser, and press Ctrl-C to stop. Whoever has it can read the heap.\n"
            "From another machine, first run: ssh -L %u:127.0.0.1:%u HOST\n",
            server->port, server->port);
}

/* sigtimedwait is optional in POSIX, and macOS lacks it. */
static bool took_ending(const sigset_t *endings)
{
    sigset_t pending;
    sigpending(&pending);
    return (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM)) &&
           sigwait(endings, &(int){0}) == 0;
}

static bool run(struct answer *answer, FILE *out, bool as_json)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    struct server server;
    bool started = server_start(&server, &explorer, (uint16_t)serve_options(answer->request)->port,
                                answer->error);
    if (started)
        announce(&server, out, as_json);
    while (started && !took_ending(&endings)) {
        nanosleep(&(struct timespec){0, TICK_NANOSECONDS}, NULL);
        server_cancel_abandoned(&server);
    }
    /* A second signal need not wait for the answers that are being worked out. */
    pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
    server_stop(&server);
    explorer_free(&explorer);
    return started;
}

static const struct option_spec OPTIONS[] = {
    {"port", "N", "the port to listen on; any that is free by default",
     AS_NUMBER(struct serve_options, port, 0, UINT16_MAX)},
    {"limit", "N", "how many rows each section has; 0 for all", AS_LIMIT},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof",
    "explore the whole heap in a browser",
    "monday.hprof tuesday.hprof app.hfr",
    "the same for the last dump, with what grew, and a recording's events",
    "app.hprof --port 8080",
    "one dump, for a tunnel that is open already",
    NULL,
};

const struct view SERVE_VIEW = {
    .name = "serve",
    .summary = "explore a file in the browser",
    .description =
        "Serves all that a report has, and the dominator tree, every object, search and SQL. It "
        "listens only on this machine, and answers only at the URL that it prints.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP | NEEDS_EVENTS,
    .does = DOES_LISTEN,
    .operands = SOME_FILES,
    OWN_OPTIONS(OPTIONS, struct serve_options, 0),
    .tells_owners = true,
    .heeds_app = true,
    .build = build,
    .stream = run,
};

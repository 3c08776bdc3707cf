#include "live/recording_run.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "common/interposer.h"
#include "common/monotonic.h"
#include "jvm/protocol.h"
#include "live/agent.h"
#include "live/attach.h"
#include "live/bindings.h"
#include "live/child_program.h"
#include "live/shared_folder.h"
#include "node/protocol.h"
#include "python/protocol.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#define TICK_MILLISECONDS 100
#define STAGED_NAME "recording.hfr"
#define TOOL_OPTIONS "JAVA_TOOL_OPTIONS"

/* The first process to find the name free takes it. An earlier file is put aside meanwhile, and
 * comes back if none does, even if we are killed. */
struct claim {
    char path[PATH_MAX]; /* absolute */
    struct temporary_folder aside;
};

static bool claim_name(struct claim *claim, const char *output, struct error *error)
{
    char folder[PATH_MAX];
    if (!absolute_output(output, claim->path, error))
        return false;
    folder_of(claim->path, folder);
    SCOPED_DESCRIPTOR int fd = open(output, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return true;
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(error, "%s: a process is still recording to it; give another name", output);
    SCOPED_DESCRIPTOR int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return temporary_folder_borrow(&claim->aside, parent, PRIVATE_FILE_PREFIX,
                                   strrchr(claim->path, '/') + 1) ||
           fail(error, "%s: %s", output, strerror(errno));
}

static void claim_settle(struct claim *claim)
{
    temporary_folder_close(&claim->aside);
}

static void add_settings(struct text *text, const struct settings *settings, const char *output)
{
    text_printf(text, SETTINGS_FORMAT, settings->refs, settings->allocs, settings->full_stacks,
                (unsigned long long)settings->interval, (unsigned long long)settings->file_limit,
                settings->bounded, settings->events, settings->reads, settings->roots,
                settings->trace, settings->watch, settings->type, output);
}

/* The signals that ask us to end are held back, and taken when we are ready. */
struct held_signals {
    sigset_t held;
    sigset_t before;
};

static struct held_signals hold_signals(void)
{
    static const int NUMBERS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    struct held_signals signals;
    sigemptyset(&signals.held);
    for (size_t i = 0; i < COUNT_OF(NUMBERS); i++)
        sigaddset(&signals.held, NUMBERS[i]);
    sigprocmask(SIG_BLOCK, &signals.held, &signals.before);
    return signals;
}

static void release_signals(const struct held_signals *signals)
{
    while (sigtimedwait(&signals->held, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &signals->before, NULL);
}

static void follow(const struct recording_request *request, const char *path, bool last)
{
    if (request->follow)
        request->follow(request->context, path, last);
}

/* Puts ours before or after what the variable has. */
static bool extend_variable(const char *name, const char *ours, const char *between, bool first,
                            struct error *error)
{
    SCOPED_TEXT struct text value = {0};
    const char *own = getenv(name);
    own = own ? own : "";
    text_printf(&value, "%s%s%s", first ? ours : own, *own ? between : "", first ? own : ours);
    return (!value.failed && setenv(name, text_string(&value), true) == 0) || fail_memory(error);
}

static bool offer_jvm_agent(struct error *error)
{
    char agent[PATH_MAX];
    char option[PATH_MAX + 16];
    if (!binding_locate(JVM_AGENT_FILE, agent))
        return true;
    if (strpbrk(agent, "\"="))
        return fail(error, "%s: a JVM cannot load an agent whose path has \" or =", agent);
    const char *quote = strpbrk(agent, " \t'") ? "\"" : "";
    snprintf(option, sizeof option, "%s-agentpath:%s%s", quote, agent, quote);
    return extend_variable(TOOL_OPTIONS, option, " ", false, error);
}

static bool offer_python_binding(struct error *error)
{
    char boot[PATH_MAX];
    return !binding_locate(PYTHON_BOOT_FOLDER, boot) || strchr(boot, ':') ||
           extend_variable("PYTHONPATH", boot, ":", true, error);
}

static bool offer_node_ledger(struct error *error)
{
    char boot[PATH_MAX];
    char option[PATH_MAX + 16];
    if (!binding_locate(NODE_LEDGER_BOOT_FILE, boot))
        return true;
    if (strpbrk(boot, "\"\\"))
        return fail(error, "%s: Node cannot preload a file whose path has \" or \\", boot);
    snprintf(option, sizeof option, "--require \"%s\"", boot);
    return extend_variable("NODE_OPTIONS", option, " ", true, error);
}

static bool offer_ocaml_binding(struct error *error)
{
    char library[PATH_MAX];
    if (!binding_locate(OCAML_BINDING_FILE, library))
        return true;
    return strpbrk(library, " :")
               ? fail(error, "%s: a library cannot be preloaded if its path has a space or a colon",
                      library)
               : extend_variable("LD_PRELOAD", library, ":", false, error);
}

/* Only Python's binding listens to it, so a JVM is spared it. It goes before an allocator that the
 * user preloads, but a sanitizer's runtime insists on being the first. */
static bool offer_interposer(const struct recording_request *request, struct error *error)
{
    char library[PATH_MAX];
    const char *name = strrchr(request->program[0], '/');
    const char *own = getenv("LD_PRELOAD");
    return strcmp(name ? name + 1 : request->program[0], "java") == 0 ||
           (own && strstr(own, "san.so")) || !binding_locate(INTERPOSER_FILE, library) ||
           strpbrk(library, " :") || extend_variable("LD_PRELOAD", library, ":", true, error);
}

/* Through the environment, every runtime that the program starts gets its binding too. */
static bool set_environment(const struct recording_request *request, const char *output,
                            struct error *error)
{
    SCOPED_TEXT struct text settings = {0};
    add_settings(&settings, &request->settings, output);
    return offer_jvm_agent(error) && offer_python_binding(error) &&
           (!request->settings.allocs || offer_interposer(request, error)) &&
           (!request->settings.refs || offer_node_ledger(error)) &&
           (!request->settings.roots || offer_ocaml_binding(error)) &&
           ((!settings.failed && setenv(SETTINGS_VARIABLE, text_string(&settings), true) == 0) ||
            fail_memory(error));
}

struct program_run {
    const struct recording_request *request;
    struct claim *claim;
};

static void on_tick(void *context)
{
    const struct program_run *run = context;
    if (*run->claim->aside.name && access(run->claim->path, F_OK) == 0)
        claim_settle(run->claim);
    follow(run->request, run->claim->path, false);
}

bool record_program(const struct recording_request *request, int *status, struct error *error)
{
    struct claim claim = {0};
    struct child_program program = {request->program, request->writes_output, on_tick,
                                    &(struct program_run){request, &claim}};
    bool has_run = claim_name(&claim, request->settings.output, error) &&
                   bindings_lay_out(request->program[0], claim.path, error) &&
                   set_environment(request, claim.path, error) &&
                   child_program_run(&program, status, error);
    if (has_run)
        follow(request, claim.path, true);
    claim_settle(&claim);
    bindings_clear_away();
    return has_run;
}

static void wait_for_end(const struct recording_request *request, struct channel *agent,
                         const char *path, const struct message *begun)
{
    SCOPED(release_signals) struct held_signals signals = hold_signals();
    if (request->on_begun)
        request->on_begun(request->context, (uint64_t)message_number(begun, 1), begun->words[2]);
    uint64_t end = request->duration ? monotonic_nanoseconds() + request->duration : UINT64_MAX;
    for (uint64_t now; (now = monotonic_nanoseconds()) < end;) {
        if (channel_wait(agent, (int)MIN((end - now) / 1000000 + 1, TICK_MILLISECONDS)) ||
            sigtimedwait(&signals.held, NULL, &(struct timespec){0}) > 0)
            return;
        follow(request, path, false);
    }
}

bool record_running(const struct recording_request *request, bool *jvm_ended, struct error *error)
{
    SCOPED(jvm_process_close) struct jvm_process process = JVM_PROCESS_CLOSED;
    SCOPED(shared_folder_remove) struct shared_folder staging = {0};
    SCOPED(agent_disconnect) struct channel agent = {.fd = -1};
    SCOPED(claim_settle) struct claim claim = {0};
    char path[PATH_MAX];
    const char *output = request->settings.output;
    if (!check_output(output, error) || !attach_begin(&process, request->pid, error) ||
        !agent_connect(&process, true, &agent, error) || !claim_name(&claim, output, error))
        return false;
    bool direct = process_can_write_beside(&process.os, output, path);
    if (!direct && (!shared_folder_create(&staging, &process.os, NULL, error) ||
                    !shared_folder_hand_over(&staging, &process.os, NULL, error)))
        return false;
    snprintf(path, sizeof path, "%.900s/" STAGED_NAME, staging.their_path);
    SCOPED_TEXT struct text settings = {0};
    add_settings(&settings, &request->settings, direct ? claim.path : path);
    CHANNEL_SEND(&agent, "record", text_string(&settings));
    struct message begun;
    if (!agent_receive(&agent, "recording", &begun, error))
        return false;
    claim_settle(&claim);

    snprintf(path, sizeof path, "%s",
             direct ? claim.path : path_through(staging.ours.fd, STAGED_NAME).text);
    wait_for_end(request, &agent, path, &begun);
    CHANNEL_SEND(&agent, "stop");
    *jvm_ended = !agent_expect(&agent, "stopped", error);
    follow(request, path, true);
    if (direct ||
        shared_folder_deliver(&staging, STAGED_NAME, &(struct destination){.path = output}, error))
        return true;
    shared_folder_keep(&staging);
    return false;
}

#include "live/node/loading.h"

#include "base/descriptor.h"
#include "live/bindings.h"
#include "live/injected_thread.h"
#include "live/node/inspector.h"
#include "live/seccomp.h"
#include "node/loader.h"
#include "node/protocol.h"

#include <jansson.h>
#include <linux/audit.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static bool check_agent(struct error *error)
{
    return binding_exists(NODE_AGENT_FILE) || fail(error, "this Holdfast has no " NODE_AGENT_FILE);
}

/* A file in memory can be loaded by any user, in any container. */
static bool copy_agent(const struct process *process, int *copy, struct error *error)
{
    if (!check_agent(error))
        return false;
    SCOPED_DESCRIPTOR int file = binding_open(NODE_AGENT_FILE, process);
    *copy = memfd_create(NODE_AGENT_FILE, MFD_CLOEXEC);
    return (file >= 0 && *copy >= 0 && copy_contents(file, *copy)) ||
           fail(error, NODE_AGENT_FILE ": %s", strerror(errno));
}

/* libuv does, in the program or as a library. */
static bool resumes_waits(const char *path)
{
    return starts_with(file_name_of(path), "libuv.so") ||
           starts_with(file_name_of(path), "libnode.so") || strcmp(file_name_of(path), "node") == 0;
}

/* Those that Node itself may never make. Tracing is only for x86-64. */
static const struct seccomp_data AGENT_CALLS[] = {
    {SYS_socket, AUDIT_ARCH_X86_64, .args = {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}},
    {SYS_connect, AUDIT_ARCH_X86_64, .args = {0}},
    {SYS_sendmsg, AUDIT_ARCH_X86_64, .args = {0}},
    {SYS_recvmsg, AUDIT_ARCH_X86_64, .args = {0}},
    {SYS_tgkill, AUDIT_ARCH_X86_64, .args = {0}},
    {SYS_get_robust_list, AUDIT_ARCH_X86_64, .args = {0}},
};

bool load_by_tracing(struct agent_loading *loading, struct error *error)
{
    const struct process *process = loading->process;
    SCOPED(process_image_close) struct process_image image = PROCESS_IMAGE_CLOSED;
    struct node_loader loader = {.address.sun_family = AF_UNIX};
    struct injected injected = {0};
    if (!process_image_open(&image, process, error))
        return false;
    loader.serve = (void (*)(int))process_image_symbol(&image, NODE_AGENT_ENTRY);
    snprintf(loader.address.sun_path, sizeof loader.address.sun_path, "%.100s",
             loading->socket_path);
    struct injection injection = {.data = &loader,
                                  .data_size = sizeof loader,
                                  .resumes_waits = resumes_waits,
                                  .trusts_filters = loading->options->method != METHOD_AUTOMATIC,
                                  .further_calls = AGENT_CALLS,
                                  .further_call_count = COUNT_OF(AGENT_CALLS)};
    if ((loader.serve || copy_agent(process, &loading->library, error)) &&
        inject_thread(process, &image, NODE_LOADER_FILE, injection, &injected, error))
        return true;
    loading->is_forbidden = injected.is_forbidden;
    close_descriptor(&loading->library);
    return false;
}

static void take_agent(void *agent, const char *path, const char *permissions)
{
    if (permissions[2] == 'x' && !starts_with(path, "/memfd:") &&
        strcmp(file_name_of(path), NODE_AGENT_FILE) == 0)
        snprintf(agent, PATH_MAX, "%s", path);
}

/* One that it has already is used again, or each snapshot would leave another. Only glibc knows a
 * library by its name when the file is gone. */
static bool provide_agent(const struct agent_loading *loading, char path[PATH_MAX],
                          struct error *error)
{
    *path = '\0';
    if (process_has_glibc(loading->process))
        process_visit_mapped_files(loading->process, take_agent, path);
    return *path || (check_agent(error) && shared_folder_provide(loading->folder, loading->process,
                                                                 NODE_AGENT_FILE, path, error));
}

static void free_string(char **string)
{
    free(*string);
}

bool load_by_inspector(struct agent_loading *loading, struct error *error)
{
    char library[PATH_MAX];
    if (loading->options->method == METHOD_AUTOMATIC && has_own_seccomp_filter(loading->process))
        return fail(error, "its seccomp filter might kill it for what the agent does; add --method "
                           "fork if that allows a thread and a fork, as Docker's does");
    if (!provide_agent(loading, library, error))
        return false;
    json_auto_t *arguments =
        json_pack("[{s{ss}} s]", "exports", "socket", loading->socket_path, library);
    SCOPED(free_string) char *list = json_dumps(arguments, JSON_ENSURE_ASCII);
    SCOPED_TEXT struct text expression = {0};
    if (!list)
        return fail(error, "the agent's path is not UTF-8");
    text_printf(&expression, "void process.dlopen(...%s)", list);
    return text_check(&expression, error) &&
           inspector_evaluate(loading->process, loading->options, text_string(&expression),
                              &loading->opened_port, error);
}

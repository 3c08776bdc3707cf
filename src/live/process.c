#include "live/process.h"

#include "base/descriptor.h"
#include "base/unicode.h"
#include "jvm/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED " (deleted)"

typedef void line_visitor(void *context, char *line);

/* False leaves the cause in errno. */
static bool visit_lines(const struct jvm_process *process, const char *name, char separator,
                        line_visitor *visit, void *context)
{
    int fd = openat(process->handle, name, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        close_descriptor(&fd);
        return false;
    }
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getdelim(&line, &capacity, separator, file)) > 0;) {
        line[length - (line[length - 1] == separator)] = '\0';
        visit(context, line);
    }
    free(line);
    fclose(file);
    return true;
}

struct findings {
    struct jvm_process *process;
    pid_t leader;
    bool has_hotspot;
    bool has_openj9;
    bool attach_disabled;
    char counters[PATH_MAX];
    struct text command;
};

static void findings_free(struct findings *findings)
{
    text_free(&findings->command);
}

static void take_status(void *context, char *line)
{
    struct findings *findings = context;
    struct jvm_process *process = findings->process;
    char *rest = strchr(line, '\t');
    if (!rest)
        return;
    uint64_t first = strtoull(rest, &rest, starts_with(line, "SigCgt:") ? 16 : 10);
    if (starts_with(line, "Tgid:"))
        findings->leader = (pid_t)first;
    else if (starts_with(line, "State:"))
        process->stopped = strstr(line, "stop");
    else if (starts_with(line, "Uid:"))
        process->user = (uid_t)strtoul(rest, NULL, 10); /* the effective one */
    else if (starts_with(line, "Gid:"))
        process->group = (gid_t)strtoul(rest, NULL, 10);
    else if (starts_with(line, "NSpid:"))
        process->own_pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    else if (starts_with(line, "VmRSS:"))
        process->resident_bytes = first * KIB;
    else if (starts_with(line, "RssAnon:"))
        process->anonymous_bytes = first * KIB;
    else if (starts_with(line, "SigCgt:"))
        process->catches_quit = first >> (SIGQUIT - 1) & 1;
}

static void take_mapping(void *context, char *line)
{
    struct findings *findings = context;
    char *path = strchr(line, '/');
    const char *permissions = strchr(line, ' ');
    if (!path || !permissions)
        return;
    if (ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    findings->has_hotspot |= permissions[3] == 'x' && ends_with(path, "/libjvm.so");
    findings->has_openj9 |= glob_matches("*/libj9vm*.so", path);
    findings->process->counters.collects_concurrently |= starts_with(path, "/memfd:java_heap");
    if (ends_with(path, "/" JVM_AGENT_FILE))
        snprintf(findings->process->agent, PATH_MAX, "%s", path);
    /* A JVM may have mapped others' counters too, but only to read them. */
    if (permissions[2] == 'w' && glob_matches("*/hsperfdata_*/*", path))
        snprintf(findings->counters, sizeof findings->counters, "%s", path);
}

static void take_options(struct findings *findings, const char *options)
{
    findings->attach_disabled |= strstr(options, "-XX:+DisableAttachMechanism") != NULL;
    findings->process->reduces_signals |=
        strstr(options, "-Xrs") || strstr(options, "-XX:+ReduceSignalUsage");
}

static void take_argument(void *context, char *word)
{
    struct findings *findings = context;
    text_add(&findings->command, findings->command.chars.count ? " " : "");
    text_add_modified_utf8(&findings->command, (const uint8_t *)word, strlen(word));
    if (starts_with(word, "-X"))
        take_options(findings, word);
}

static void take_variable(void *context, char *variable)
{
    if (starts_with(variable, "JAVA_TOOL_OPTIONS=") || starts_with(variable, "_JAVA_OPTIONS=") ||
        starts_with(variable, "JDK_JAVA_OPTIONS="))
        take_options(context, variable);
}

/* The heap's mappings are known by their sizes: one for each generation, or one for both, which the
 * kernel may have joined to a neighbour. */
struct heap_pages {
    const uint64_t *committed;
    bool is_anonymous; /* the mapping that is being read */
    uint64_t size;
    uint64_t in_exact;
    uint64_t in_joined;
};

static void take_mapping_detail(void *context, char *line)
{
    struct heap_pages *pages = context;
    char *rest = line;
    uint64_t start = strtoull(line, &rest, 16);
    if (*rest == '-') {
        pages->size = strtoull(rest + 1, &rest, 16) - start;
        pages->is_anonymous = starts_with(rest, " rw-p") && !strchr(rest, '/');
    } else if (pages->is_anonymous && starts_with(line, "Rss:")) {
        uint64_t bytes = strtoull(line + strlen("Rss:"), NULL, 10) * KIB;
        uint64_t both = pages->committed[0] + pages->committed[1];
        if (pages->size == pages->committed[0] || pages->size == pages->committed[1] ||
            pages->size == both)
            pages->in_exact += bytes;
        else if (pages->size > both)
            pages->in_joined = MAX(pages->in_joined, MIN(bytes, both));
    }
}

/* Until the first collection, every page of the heap that has been touched is in use. */
uint64_t jvm_process_heap_used(const struct jvm_process *process)
{
    struct heap_pages pages = {.committed = process->counters.committed};
    if (process->counters.heap_used || !pages.committed[0])
        return process->counters.heap_used;
    visit_lines(process, "smaps", '\n', take_mapping_detail, &pages);
    return pages.in_exact ? pages.in_exact : pages.in_joined;
}

static void read_counters(struct findings *findings)
{
    struct jvm_process *process = findings->process;
    SCOPED_DESCRIPTOR int fd = -1;
    char *name = strrchr(findings->counters, '/');
    if (name) {
        *name++ = '\0';
        fd = jvm_process_open_path(process, findings->counters, O_PATH | O_DIRECTORY);
    }
    if (fd >= 0)
        perf_data_read(&process->counters, path_through(fd, name).text);
    process->counters.attach_disabled |= !process->counters.found && findings->attach_disabled;
    if (!process->counters.command.chars.count)
        text_add(&process->counters.command, text_string(&findings->command));
}

bool jvm_process_open(struct jvm_process *process, pid_t pid, struct error *error)
{
    SCOPED(findings_free) struct findings findings = {.process = process};
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    process->pid = process->own_pid = pid;
    process->handle = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!visit_lines(process, "status", '\n', take_status, &findings))
        return fail(error, "there is no process %d; holdfast ps lists your JVMs", pid);
    if (findings.leader != pid)
        return fail(error, "%d is a thread; give its process, %d", pid, findings.leader);
    if (geteuid() && geteuid() != process->user)
        return fail(error, "process %d belongs to user %u; run holdfast as that user or as root",
                    pid, process->user);
    if (!visit_lines(process, "maps", '\n', take_mapping, &findings) ||
        (findings.has_hotspot &&
         (process->root = openat(process->handle, "root", O_PATH | O_CLOEXEC)) < 0))
        return fail(error,
                    "cannot look into process %d: %s; run holdfast as its user, or with "
                    "CAP_SYS_PTRACE",
                    pid, strerror(errno));
    visit_lines(process, "cmdline", '\0', take_argument, &findings);
    if (findings.has_openj9)
        return fail(error,
                    "process %d is OpenJ9, and only HotSpot can be attached to; take a dump with "
                    "jcmd %d Dump.heap",
                    pid, pid);
    if (!findings.has_hotspot)
        return fail(error,
                    "process %d (%.60s) is not a JVM, nor a Python that holdfast record started; "
                    "holdfast ps lists JVMs",
                    pid, text_string(&findings.command));
    visit_lines(process, "environ", '\0', take_variable, &findings);
    process->scratch = jvm_process_open_path(process, "/tmp", O_PATH | O_DIRECTORY);
    read_counters(&findings);
    return text_check(&process->counters.command, error);
}

void jvm_process_close(struct jvm_process *process)
{
    close_descriptor(&process->handle);
    close_descriptor(&process->root);
    close_descriptor(&process->scratch);
    text_free(&process->counters.command);
    *process = (struct jvm_process)JVM_PROCESS_CLOSED;
}

/* A link in a container must not lead out of it, which kernels before 5.6 cannot ensure. */
int jvm_process_open_path(const struct jvm_process *process, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, process->root, path, &how, sizeof how);
    return fd < 0 && (errno == ENOSYS || errno == EPERM)
               ? openat(process->root, path[1] ? path + 1 : ".", flags | O_CLOEXEC)
               : fd;
}

bool jvm_process_shares(const struct jvm_process *process, const char *path)
{
    SCOPED_DESCRIPTOR int fd = jvm_process_open_path(process, path, O_PATH);
    struct stat ours;
    struct stat theirs;
    return fd >= 0 && stat(path, &ours) == 0 && fstat(fd, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

bool parse_pid(const char *text, pid_t *pid)
{
    size_t digits = strspn(text, "0123456789");
    *pid = digits && digits < 10 && !text[digits] ? (pid_t)strtol(text, NULL, 10) : 0;
    return *pid;
}

#include "live/process.h"

#include "base/descriptor.h"
#include "base/unicode.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED " (deleted)"

bool process_visit_lines(const struct process *process, const char *name, char separator,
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

static void drop_deleted(char *path)
{
    if (ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
}

struct mapping_reader {
    mapping_visitor *visit;
    void *context;
};

static void take_mapping(void *context, char *line)
{
    const struct mapping_reader *reader = context;
    char *path = strchr(line, '/');
    const char *permissions = strchr(line, ' ');
    if (!path || !permissions)
        return;
    drop_deleted(path);
    reader->visit(reader->context, path, permissions + 1);
}

bool process_visit_mapped_files(const struct process *process, mapping_visitor *visit,
                                void *context)
{
    return process_visit_lines(process, "maps", '\n', take_mapping,
                               &(struct mapping_reader){visit, context});
}

struct code_search {
    const char *glob;
    bool found;
};

static void match_code(void *context, const char *path, const char *permissions)
{
    struct code_search *search = context;
    search->found |= permissions[2] == 'x' && glob_matches(search->glob, path);
}

bool process_runs_code_of(const struct process *process, const char *glob)
{
    struct code_search search = {glob, false};
    process_visit_mapped_files(process, match_code, &search);
    return search.found;
}

/* Its file had its version in its name before 2.34. */
bool process_has_glibc(const struct process *process)
{
    return process_runs_code_of(process, "*/libc.so.6") ||
           process_runs_code_of(process, "*/libc-2.*.so");
}

struct status_reader {
    struct process *process;
    pid_t leader;
};

static void take_status(void *context, char *line)
{
    struct status_reader *reader = context;
    struct process *process = reader->process;
    char *rest = strchr(line, '\t');
    if (!rest)
        return;
    uint64_t first = strtoull(rest, &rest, starts_with(line, "SigCgt:") ? 16 : 10);
    if (starts_with(line, "Tgid:"))
        reader->leader = (pid_t)first;
    else if (starts_with(line, "PPid:"))
        process->parent = (pid_t)first;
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
        process->caught_signals = first;
}

static void take_argument(void *context, char *word)
{
    struct text *command = context;
    text_add(command, command->chars.count && *word ? " " : "");
    text_add_modified_utf8(command, (const uint8_t *)word, strlen(word));
}

bool process_open(struct process *process, pid_t pid, struct error *error)
{
    struct status_reader status = {process, 0};
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    process->pid = process->own_pid = pid;
    process->handle = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!process_visit_lines(process, "status", '\n', take_status, &status))
        return fail(error, "there is no process %d; holdfast ps lists yours", pid);
    if (status.leader != pid)
        return fail(error, "%d is a thread; give its process, %d", pid, status.leader);
    if (geteuid() && geteuid() != process->user)
        return fail(error, "process %d belongs to user %u; run holdfast as that user or as root",
                    pid, process->user);
    if ((process->root = openat(process->handle, "root", O_PATH | O_CLOEXEC)) < 0)
        return errno == ENOENT || errno == ESRCH
                   ? fail(error, "process %d has ended", pid)
                   : fail(error,
                          "cannot look into process %d: %s; run holdfast as its user, or with "
                          "CAP_SYS_PTRACE",
                          pid, strerror(errno));
    process->scratch = process_open_path(process, "/tmp", O_PATH | O_DIRECTORY);
    ssize_t length = readlinkat(process->handle, "exe", process->executable, PATH_MAX - 1);
    process->executable[MAX(length, 0)] = '\0';
    drop_deleted(process->executable);
    process_visit_lines(process, "cmdline", '\0', take_argument, &process->command);
    return text_check(&process->command, error);
}

void process_close(struct process *process)
{
    close_descriptor(&process->handle);
    close_descriptor(&process->root);
    close_descriptor(&process->scratch);
    text_free(&process->command);
    *process = (struct process)PROCESS_CLOSED;
}

bool process_is_alive(const struct process *process)
{
    return faccessat(process->handle, "root", F_OK, 0) == 0;
}

/* A link in a container must not lead out of it, which kernels before 5.6 cannot ensure. */
int process_open_path(const struct process *process, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, process->root, path, &how, sizeof how);
    return fd < 0 && (errno == ENOSYS || errno == EPERM)
               ? openat(process->root, path[1] ? path + 1 : ".", flags | O_CLOEXEC)
               : fd;
}

bool process_shares(const struct process *process, const char *path)
{
    SCOPED_DESCRIPTOR int fd = process_open_path(process, path, O_PATH);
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

/* What /proc tells of any running process. Finding out does not disturb it. */
#pragma once

#include "base/text.h"

#include <limits.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    pid_t own_pid; /* as it sees it, in its namespace */
    pid_t parent;
    uid_t user;
    gid_t group;
    int handle;  /* its folder in /proc, which never comes to mean another process */
    int root;    /* its / */
    int scratch; /* its /tmp, or -1 */
    bool stopped;
    uint64_t caught_signals; /* see `process_catches` */
    uint64_t resident_bytes;
    uint64_t anonymous_bytes;  /* those of them that are no file's */
    char executable[PATH_MAX]; /* as /proc/PID/exe has it, with no note that it is deleted */
    struct text command;       /* its arguments, with spaces between them */
};

#define PROCESS_CLOSED                          \
    {                                           \
        .handle = -1, .root = -1, .scratch = -1 \
    }

/* Fails, with the cause and the cure, unless it is a process that we may look at. */
bool process_open(struct process *process, pid_t pid, struct error *error);
void process_close(struct process *process);

/* False once it has ended, even if another has its id now. */
bool process_is_alive(const struct process *process);

/* Whether it had a handler for the signal when it was opened. */
static inline bool process_catches(const struct process *process, int signal)
{
    return process->caught_signals >> (signal - 1) & 1;
}

/* Goes through one of its files in /proc, such as "environ". False leaves the cause in errno. */
typedef void line_visitor(void *context, char *line);
bool process_visit_lines(const struct process *process, const char *name, char separator,
                         line_visitor *visit, void *context);

/* Goes through its mappings of files. `permissions` is as in "r-xp". */
typedef void mapping_visitor(void *context, const char *path, const char *permissions);
bool process_visit_mapped_files(const struct process *process, mapping_visitor *visit,
                                void *context);

/* Whether it has mapped code from a file whose path matches the glob. */
bool process_runs_code_of(const struct process *process, const char *glob);

/* Otherwise it has musl, or is linked statically. */
bool process_has_glibc(const struct process *process);

/* An absolute path as the process would follow it. -1 leaves the cause in errno. */
int process_open_path(const struct process *process, const char *path, int flags);

/* Whether the path means the same file to the process as to us. */
bool process_shares(const struct process *process, const char *path);

/* False unless the text is all digits, and could be a process id. */
bool parse_pid(const char *text, pid_t *pid);

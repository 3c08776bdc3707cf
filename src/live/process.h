/* What /proc tells of a running JVM. Finding out does not disturb it. */
#pragma once

#include "live/perf_data.h"

#include <limits.h>
#include <sys/types.h>

struct jvm_process {
    pid_t pid;
    pid_t own_pid; /* as it sees it, in its namespace */
    uid_t user;
    gid_t group;
    int handle;  /* its folder in /proc, which never comes to mean another process */
    int root;    /* its / */
    int scratch; /* its /tmp, or -1 */
    bool stopped;
    bool catches_quit;
    bool reduces_signals;
    uint64_t resident_bytes;
    uint64_t anonymous_bytes; /* those of them that are no file's */
    struct perf_data counters;
    char agent[PATH_MAX]; /* the path by which it has loaded our agent, if it has */
};

#define JVM_PROCESS_CLOSED                      \
    {                                           \
        .handle = -1, .root = -1, .scratch = -1 \
    }

/* Fails, with the cause and the cure, unless it is a HotSpot JVM that we may look at. */
bool jvm_process_open(struct jvm_process *process, pid_t pid, struct error *error);
void jvm_process_close(struct jvm_process *process);

/* By its counters, or by its pages while those still say nothing; 0 if unknown. */
uint64_t jvm_process_heap_used(const struct jvm_process *process);

/* An absolute path as the process would follow it. -1 leaves the cause in errno. */
int jvm_process_open_path(const struct jvm_process *process, const char *path, int flags);

/* Whether the path means the same file to the process as to us. */
bool jvm_process_shares(const struct jvm_process *process, const char *path);

/* False unless the text is all digits, and could be a process id. */
bool parse_pid(const char *text, pid_t *pid);

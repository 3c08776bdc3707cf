#include "live/workers.h"

#include "common/frozen_copy.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* In /proc/PID/stat. */
#define FLAGS_AFTER_NAME 7
#define PF_FORKNOEXEC 0x40

#define DEEPEST_WORKER 8

struct kernel_facts {
    bool is_copy;
    bool only_forked;
};

/* "4242 (name) S 1 ...", where the name may have any character. */
static void take_stat(void *context, char *line)
{
    struct kernel_facts *facts = context;
    const char *field = strrchr(line, ')');
    facts->is_copy = strstr(line, "(" FROZEN_COPY_NAME ")");
    for (int i = 0; field && i < FLAGS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    facts->only_forked = field && strtoul(field, NULL, 10) & PF_FORKNOEXEC;
}

static struct kernel_facts kernel_facts_of(const struct process *process)
{
    struct kernel_facts facts = {0};
    process_visit_lines(process, "stat", '\0', take_stat, &facts);
    return facts;
}

bool is_frozen_copy(const struct process *process)
{
    return kernel_facts_of(process).is_copy;
}

/* Node's cluster and child_process.fork give the child a channel to its parent. */
static void take_variable(void *has_channel, char *variable)
{
    *(bool *)has_channel |= starts_with(variable, "NODE_CHANNEL_FD=");
}

static bool was_started_as_worker(const struct process *child)
{
    const char *command = text_string(&child->command);
    bool has_channel = false;
    process_visit_lines(child, "environ", '\0', take_variable, &has_channel);
    return has_channel || strstr(command, "from multiprocessing.spawn import") ||
           strstr(command, "from multiprocessing.forkserver import");
}

bool is_worker_of(const struct process *child, const struct process *parent)
{
    if (child->parent != parent->pid || strcmp(child->executable, parent->executable) != 0)
        return false;
    struct kernel_facts facts = kernel_facts_of(child);
    return !facts.is_copy && (facts.only_forked || was_started_as_worker(child));
}

bool process_tree_read(struct process_tree *tree, struct error *error)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return fail(error, "cannot read /proc");
    bool added = true;
    for (const struct dirent *entry; added && (entry = readdir(folder));) {
        SCOPED(process_close) struct process process = PROCESS_CLOSED;
        pid_t pid = 0;
        if (parse_pid(entry->d_name, &pid) && process_open(&process, pid, &(struct error){0}))
            added = array_push(&tree->links, error, (struct process_link){process.parent, pid});
    }
    closedir(folder);
    return added;
}

void process_tree_free(struct process_tree *tree)
{
    array_free(&tree->links);
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_WORKER limits the depth */
static bool add_workers(const struct process_tree *tree, const struct process *parent,
                        unsigned depth, u32_array *pids, struct error *error)
{
    for (size_t i = 0; depth < DEEPEST_WORKER && i < tree->links.count; i++) {
        const struct process_link *link = &tree->links.at[i];
        if (link->parent != parent->pid)
            continue;
        SCOPED(process_close) struct process child = PROCESS_CLOSED;
        if (process_open(&child, link->child, &(struct error){0}) && is_worker_of(&child, parent) &&
            !(array_push(pids, error, (uint32_t)child.pid) &&
              add_workers(tree, &child, depth + 1, pids, error)))
            return false;
    }
    return true;
}

bool find_workers(const struct process_tree *tree, const struct process *master, u32_array *pids,
                  struct error *error)
{
    return add_workers(tree, master, 0, pids, error);
}

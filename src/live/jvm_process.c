#include "live/jvm_process.h"

#include "base/descriptor.h"
#include "jvm/protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HOTSPOT_LIBRARY "*/libjvm.so"
#define OPENJ9_LIBRARY "*/libj9vm*.so"

struct findings {
    struct jvm_process *process;
    bool attach_disabled;
    char counters[PATH_MAX];
};

static void take_mapping(void *context, const char *path, const char *permissions)
{
    struct findings *findings = context;
    findings->process->counters.collects_concurrently |= starts_with(path, "/memfd:java_heap");
    if (ends_with(path, "/" JVM_AGENT_FILE))
        snprintf(findings->process->agent, PATH_MAX, "%s", path);
    /* A JVM may have mapped others' counters too, but only to read them. */
    if (permissions[1] == 'w' && glob_matches("*/hsperfdata_*/*", path))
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
    if (starts_with(word, "-X"))
        take_options(context, word);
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
    process_visit_lines(&process->os, "smaps", '\n', take_mapping_detail, &pages);
    return pages.in_exact ? pages.in_exact : pages.in_joined;
}

static void read_counters(struct findings *findings)
{
    struct jvm_process *process = findings->process;
    SCOPED_DESCRIPTOR int fd = -1;
    char *name = strrchr(findings->counters, '/');
    if (name) {
        *name++ = '\0';
        fd = process_open_path(&process->os, findings->counters, O_PATH | O_DIRECTORY);
    }
    if (fd >= 0)
        perf_data_read(&process->counters, path_through(fd, name).text);
    process->counters.attach_disabled |= !process->counters.found && findings->attach_disabled;
    if (!process->counters.command.chars.count)
        text_add(&process->counters.command, text_string(&process->os.command));
}

bool process_is_jvm(const struct process *process)
{
    return process_runs_code_of(process, HOTSPOT_LIBRARY);
}

bool jvm_process_open(struct jvm_process *process, pid_t pid, struct error *error)
{
    struct findings findings = {.process = process};
    const struct process *os = &process->os;
    if (!process_open(&process->os, pid, error))
        return false;
    if (process_runs_code_of(os, OPENJ9_LIBRARY))
        return fail(error,
                    "process %d is OpenJ9, and only HotSpot can be attached to; take a dump with "
                    "jcmd %d Dump.heap",
                    pid, pid);
    if (!process_is_jvm(os))
        return fail(error, "process %d (%.60s) is not a JVM; holdfast ps lists those", pid,
                    text_string(&os->command));
    process_visit_mapped_files(os, take_mapping, &findings);
    process_visit_lines(os, "cmdline", '\0', take_argument, &findings);
    process_visit_lines(os, "environ", '\0', take_variable, &findings);
    read_counters(&findings);
    return text_check(&process->counters.command, error);
}

void jvm_process_close(struct jvm_process *process)
{
    process_close(&process->os);
    text_free(&process->counters.command);
    *process = (struct jvm_process)JVM_PROCESS_CLOSED;
}

#include "live/runtimes.h"

#include "formats/hprof/companion_layout.h"
#include "live/attach.h"
#include "live/jvm_snapshot.h"
#include "live/node/node.h"
#include "live/python_process.h"

#include <stdio.h>

static void describe_jvm(const struct process *process, struct runtime_facts *facts)
{
    SCOPED(jvm_process_close) struct jvm_process jvm = JVM_PROCESS_CLOSED;
    if ((facts->refuses_attach = !jvm_process_open(&jvm, process->pid, &(struct error){0})))
        return;
    snprintf(facts->version, sizeof facts->version, "%s", jvm.counters.version);
    facts->heap_used = jvm_process_heap_used(&jvm);
    facts->refuses_attach = jvm.counters.attach_disabled;
    text_add(&facts->command, text_string(&jvm.counters.command));
}

static bool collect_jvm(const struct process *process, struct error *error)
{
    SCOPED(jvm_process_close) struct jvm_process jvm = JVM_PROCESS_CLOSED;
    return attach_begin(&jvm, process->pid, error) && attach_collect(&jvm, error);
}

/* The first that recognises a process has it. */
static const struct live_runtime RUNTIMES[] = {
    {"python", "Python", ".hfr", NULL, process_is_python, python_describe, python_snapshot, NULL},

    {"node", "Node", ".heapsnapshot", NULL, process_is_node, node_describe, node_snapshot, NULL},

    {"jvm", "JVM", ".hprof", COMPANION_SUFFIX, process_is_jvm, describe_jvm, jvm_snapshot,
     collect_jvm},
};

const struct live_runtime *runtime_of(const struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++)
        if (RUNTIMES[i].recognises(process))
            return &RUNTIMES[i];
    return NULL;
}

bool runtime_open(struct process *process, pid_t pid, const struct live_runtime **runtime,
                  struct error *error)
{
    return process_open(process, pid, error) &&
           ((*runtime = runtime_of(process)) ||
            fail(error,
                 "process %d (%.60s) is not a JVM, a Node or a Python; holdfast ps lists those",
                 pid, text_string(&process->command)));
}

const char *method_name(enum snapshot_method method)
{
    static const char *const NAMES[] = {
        [METHOD_FORK] = "fork", [METHOD_RUNTIME] = "runtime", [METHOD_CORE] = "core"};
    return NAMES[method];
}

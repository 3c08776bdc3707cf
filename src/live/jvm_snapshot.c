#include "live/jvm_snapshot.h"

#include "live/attach.h"
#include "live/jvm_dumper.h"
#include "live/jvm_fork.h"
#include "live/jvm_memory.h"

bool jvm_snapshot(const struct process *process, const struct snapshot_options *options,
                  struct snapshot_result *result, struct error *error)
{
    SCOPED(jvm_process_close) struct jvm_process jvm = JVM_PROCESS_CLOSED;
    bool wants_dumper = options->method == METHOD_RUNTIME || options->no_gc;
    bool is_unsuited = false;
    if (options->no_gc && options->method != METHOD_AUTOMATIC && options->method != METHOD_RUNTIME)
        return fail_usage(
            error, "only the JVM's own dump has its garbage, so --no-gc needs --method runtime");
    if (options->method == METHOD_CORE)
        return jvm_memory_snapshot(process, options, result, error);
    if (!attach_begin(&jvm, process->pid, error))
        return false;
    if (wants_dumper)
        return jvm_dumper_snapshot(&jvm, options, result, error);
    if (jvm_fork_snapshot(&jvm, options, result, &is_unsuited, error))
        return true;
    struct error reason = *error;
    if (is_unsuited && options->method == METHOD_FORK)
        return fail(error, "JVM %d cannot be dumped from a copy: %.900s", process->pid,
                    reason.message);
    if (!is_unsuited || !jvm_dumper_snapshot(&jvm, options, result, error))
        return false;
    struct error other = result->warning;
    /* An agent that cannot be loaded is the reason for both. */
    if (*other.message && strstr(other.message, reason.message))
        error_set(&result->warning, ERROR_FAILED, "the JVM was paused for its own dump, and %.900s",
                  other.message);
    else
        error_set(&result->warning, ERROR_FAILED,
                  "the JVM was paused for its own dump, since %.450s%s%.500s", reason.message,
                  *other.message ? "; and " : "", other.message);
    return true;
}

/* Takes a Node's heaps one at a time, so that there is never more than one copy. */
#include "live/node/heap_snapshot.h"
#include "live/node/node.h"

#include <stdarg.h>
#include <stdio.h>

struct node_job {
    struct node_agent agent;
    struct snapshot_result *result;
    pid_t workers[MAX_SNAPSHOT_PARTS];
    size_t worker_count; /* may be more than are listed */
};

PRINTF_LIKE(2, 3) static void warn(struct node_job *job, const char *format, ...)
{
    char *message = job->result->warning.message;
    size_t size = sizeof job->result->warning.message;
    size_t length = strlen(message);
    if (length)
        length += (size_t)snprintf(message + length, size - length, "; ");
    va_list arguments;
    va_start(arguments, format);
    if (length < size)
        vsnprintf(message + length, size - length, format, arguments);
    va_end(arguments);
}

static bool list_workers(struct node_job *job, struct error *error)
{
    struct node_message message = {NODE_THREAD, 0};
    if (!node_agent_send(&job->agent, NODE_LIST, 0, NULL, 0, error))
        return false;
    while (message.verb == NODE_THREAD) {
        if (!node_agent_receive(&job->agent, &message, error))
            return false;
        if (message.verb == NODE_THREAD && job->worker_count++ < COUNT_OF(job->workers))
            job->workers[job->worker_count - 1] = (pid_t)message.value;
    }
    struct error cause;
    if (message.verb != NODE_DONE && !fail_as_agent_says(&message, &cause))
        warn(job, "its workers could not be listed: %s", cause.message);
    return true;
}

/* `name` is the heap's in a sentence. */
static enum heap_outcome take_heap(struct node_job *job, struct node_heap *heap, const char *name,
                                   struct error *error)
{
    enum snapshot_method method = job->agent.options->method;
    enum heap_outcome outcome = node_heap_measure(heap, error);
    if (outcome != HEAP_DONE)
        return outcome;
    if (method != METHOD_RUNTIME &&
        ((outcome = node_heap_take_from_copy(heap, error)) != HEAP_NO_COPY ||
         method == METHOD_FORK))
        return outcome;
    struct error why_no_copy = *error;
    if ((outcome = node_heap_take_in_place(heap, error)) != HEAP_DONE) {
        struct error cause = *error;
        if (outcome == HEAP_UNREACHABLE && method != METHOD_RUNTIME)
            error_set(error, cause.code, "%.400s. Without a copy, %.500s", why_no_copy.message,
                      cause.message);
        return outcome;
    }
    job->result->method = METHOD_RUNTIME;
    if (method != METHOD_RUNTIME)
        warn(job, "%s was paused for the whole of its snapshot, because %s", name,
             why_no_copy.message);
    return HEAP_DONE;
}

static bool take_main(struct node_job *job, struct error *error)
{
    const struct process *process = job->agent.process;
    struct node_heap heap = {&job->agent, process->own_pid, job->agent.options->output, 0, 0, 0};
    struct error cause = {0};
    enum heap_outcome outcome = take_heap(job, &heap, "the main thread", &cause);
    job->result->bytes = heap.bytes;
    job->result->pause = heap.pause;
    if (outcome == HEAP_FAILED)
        return fail_as(error, cause.code, "%s", cause.message);
    return outcome == HEAP_DONE ||
           fail(error, "cannot take a snapshot of Node %d: %s", process->pid, cause.message);
}

/* A worker that cannot be had costs only its own snapshot. */
static bool take_worker(struct node_job *job, pid_t thread, struct error *error)
{
    struct snapshot_part *part = &job->result->parts[job->result->part_count];
    struct node_heap heap = {&job->agent, thread, job->agent.options->output, 0, 0, 0};
    const struct destination *output = &heap.output;
    char path[PATH_MAX];
    snprintf(part->name, sizeof part->name, "worker-%d", thread);
    if (!sibling_path(output->path, part->name, path, error) || !check_output(path, error) ||
        (output->may_replace && !output->may_replace(output->context, path)))
        return false;
    heap.output.path = path;
    enum heap_outcome outcome = take_heap(job, &heap, part->name, error);
    part->bytes = heap.bytes;
    part->pause = heap.pause;
    job->result->part_count += outcome == HEAP_DONE;
    if (outcome == HEAP_UNREACHABLE || outcome == HEAP_NO_COPY)
        warn(job, "%s is left out: %s", part->name, error->message);
    return outcome != HEAP_FAILED;
}

static bool take_workers(struct node_job *job, struct error *error)
{
    if (!list_workers(job, error))
        return false;
    size_t taken = destination_is_stream(&job->agent.options->output)
                       ? 0
                       : MIN(job->worker_count, COUNT_OF(job->workers));
    if (taken < job->worker_count)
        warn(job, "%zu of its %zu workers are left out%s", job->worker_count - taken,
             job->worker_count, taken ? "" : ", as each needs a file of its own");
    for (size_t i = 0; i < taken; i++)
        if (!take_worker(job, job->workers[i], error))
            return false;
    return true;
}

static void node_job_close(struct node_job *job)
{
    node_agent_close(&job->agent);
}

bool node_snapshot(const struct process *process, const struct snapshot_options *options,
                   struct snapshot_result *result, struct error *error)
{
    if (options->no_gc)
        return fail_usage(error, "--no-gc is not for Node, which always collects first");
    if (options->method == METHOD_CORE)
        return fail_usage(error, "--method core is not for Node; give fork or runtime");
    SCOPED(node_job_close)
    struct node_job job = {.agent = {process, options, .socket = -1}, .result = result};
    result->method = METHOD_FORK;
    result->pause_is_exact = true;
    progress_begin(options->progress, "attaching to Node", 0);
    if (!node_agent_connect(&job.agent, error))
        return false;
    if (*job.agent.caveat.message)
        warn(&job, "%s", job.agent.caveat.message);
    return take_main(&job, error) && take_workers(&job, error);
}

#include "live/jvm_dumper.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "common/monotonic.h"
#include "formats/hprof/companion_layout.h"
#include "live/agent.h"
#include "live/attach.h"
#include "live/companion_writer.h"
#include "live/jvm_output.h"

#include <stdlib.h>
#include <string.h>

#define DUMP_NAME "dump.hprof"
#define COMPANION_NAME DUMP_NAME COMPANION_SUFFIX

/* A dump spells out references and headers that the heap compresses, and has the classes too. */
#define BYTES_A_HEAP_BYTE 1.5
#define BYTES_OF_CLASSES (8 * MIB)

struct dump_job {
    const struct snapshot_options *options;
    struct snapshot_result *result;
    const struct jvm_process *process;
    struct shared_folder folder;
    struct channel agent; /* its `fd` is -1 if there is none */
    char their_path[PATH_MAX];
};

static void dump_job_free(struct dump_job *job)
{
    shared_folder_remove(&job->folder);
    agent_disconnect(&job->agent);
}

/* The counters may be as old as the last collection, so the JVM is asked. Most collectors answer
 * with a line for each generation: " DefNew total 9792K, used 1234K [...". */
static uint64_t heap_in_use(const struct jvm_process *process)
{
    static const char USED[] = "K, used ";
    SCOPED(attach_reply_free) struct attach_reply reply = {0};
    struct error ignored;
    uint64_t bytes = 0;
    if (attach_run(process, "GC.heap_info", &reply, &ignored))
        for (const char *at = text_string(&reply.text); (at = strstr(at, USED)); at++)
            bytes += strtoull(at + strlen(USED), NULL, 10) * KIB;
    bytes = bytes ? bytes : jvm_process_heap_used(process);
    return bytes ? bytes : process->os.resident_bytes;
}

static bool check_space(const struct dump_job *job, struct error *error)
{
    uint64_t bytes =
        (uint64_t)((double)heap_in_use(job->process) * BYTES_A_HEAP_BYTE) + BYTES_OF_CLASSES;
    return check_output_space(job->options, bytes, error) &&
           (job->folder.beside_output ||
            check_dump_space(job->options, bytes, path_through(job->folder.ours.fd, NULL).text,
                             "the JVM's /tmp, by way of which it goes,", error));
}

static bool dump(struct dump_job *job, bool collects, struct error *error)
{
    SCOPED(attach_reply_free) struct attach_reply reply = {0};
    SCOPED_TEXT struct text command = {0};
    text_printf(&command, "GC.heap_dump %s%s\"%s\"", collects ? "" : "-all ",
                job->options->gzip ? "-gz=1 " : "", job->their_path);
    uint64_t start = monotonic_nanoseconds();
    if (!text_check(&command, error) ||
        !attach_run(job->process, text_string(&command), &reply, error))
        return false;
    job->result->pause = monotonic_nanoseconds() - start;
    const char *said = text_string(&reply.text);
    if (!reply.status && strstr(said, "Heap dump file created"))
        return true;
    if (job->options->gzip && strstr(said, "Unknown argument"))
        return fail(error, "JVM %d is too old to compress a dump; leave out --gzip and .gz",
                    job->process->os.pid);
    const char *after_path = strstr(said, " ... ");
    return fail(error,
                "JVM %d could not write the dump; check the disk's free space. It said: %.500s",
                job->process->os.pid, after_path ? after_path + strlen(" ... ") : said);
}

static bool add_companion(struct dump_job *job, struct error *error)
{
    struct short_path dump_path = path_through(job->folder.ours.fd, DUMP_NAME);
    SCOPED(source_close) struct source source = {0};
    if (!source_open(&source, dump_path.text, error))
        return false;
    job->result->bytes = (uint64_t)source.opened.st_size;
    if (job->agent.fd < 0)
        return true;
    struct error trouble;
    struct companion_totals totals = {0};
    CHANNEL_SEND(&job->agent, "dumped");
    job->result->has_companion = companion_write(
        job->process, (struct channel *[]){&job->agent, NULL}, dump_fingerprint(&source),
        path_through(job->folder.ours.fd, COMPANION_NAME).text, &totals, &trouble);
    job->result->pause_is_exact = totals.pause != 0;
    job->result->pause = totals.pause ? totals.pause : job->result->pause;
    companion_report(&totals, &trouble, job->result);
    return true;
}

static bool deliver(struct dump_job *job, const char *companion, struct error *error)
{
    job->result->has_companion =
        job->result->has_companion && companion_has_place(job->options, job->result);
    return shared_folder_deliver(&job->folder, DUMP_NAME, &job->options->output, error) &&
           (!job->result->has_companion ||
            shared_folder_deliver(&job->folder, COMPANION_NAME,
                                  &(struct destination){.path = companion}, error));
}

static void ready_agent(struct dump_job *job, bool may_collect)
{
    struct error trouble;
    if (agent_connect(job->process, may_collect, &job->agent, &trouble)) {
        CHANNEL_SEND(&job->agent, "snapshot", job->their_path);
        if (agent_expect(&job->agent, "ready", &trouble))
            return;
    }
    agent_disconnect(&job->agent);
    error_set(
        &job->result->warning, false,
        "the dump is a plain one, without the names of locals or a recording's stacks: %.800s",
        trouble.message);
}

bool jvm_dumper_snapshot(const struct jvm_process *process, const struct snapshot_options *options,
                         struct snapshot_result *result, struct error *error)
{
    SCOPED(dump_job_free)
    struct dump_job job = {options, result, process, .agent.fd = -1};
    SCOPED_TEXT struct text companion = {0};
    text_printf(&companion, "%s" COMPANION_SUFFIX, options->output.path);
    result->method = METHOD_RUNTIME;
    progress_begin(options->progress, "waiting for the JVM's dump", 0);
    if (!text_check(&companion, error) ||
        !shared_folder_create(&job.folder, &process->os, options->output.path, error) ||
        !shared_folder_hand_over(&job.folder, &process->os, NULL, error) ||
        !check_space(&job, error))
        return false;
    snprintf(job.their_path, sizeof job.their_path, "%.950s/" DUMP_NAME, job.folder.their_path);

    /* Such a collection would be no pause at all, were the threads not suspended during it. */
    bool collects_first = !options->no_gc && process->counters.collects_concurrently;
    if (collects_first && !attach_collect(process, error))
        return false;
    bool collects = !options->no_gc && !collects_first;
    ready_agent(&job, collects);
    return dump(&job, collects, error) && add_companion(&job, error) &&
           deliver(&job, text_string(&companion), error);
}

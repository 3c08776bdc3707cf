#include "live/jvm_memory.h"

#include "base/descriptor.h"
#include "common/monotonic.h"
#include "formats/core/jvm_files.h"
#include "formats/core/stopped_jvm.h"
#include "formats/hprof/companion_builder.h"
#include "live/jvm_output.h"
#include "live/process_image.h"
#include "live/stopped_threads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

/* A JVM that is out of memory spends nearly all its time collecting, so this may never find it
 * between two collections. The dump is then partial. */
#define SECONDS_FOR_COLLECTION 10
#define LOOK_MICROSECONDS 200

struct memory_job {
    const struct process *process;
    const struct snapshot_options *options;
    struct error *error;
    struct source memory;
    uint64_t library;
    bool lacks_memory;
    struct stopped_threads stopped;
    ARRAY(struct thread_registers) registers;
    struct stopped_jvm jvm;
    struct jvm_output output;
};

static void memory_job_free(struct memory_job *job)
{
    release_threads(&job->stopped);
    stopped_jvm_free(&job->jvm);
    array_free(&job->registers);
    jvm_output_free(&job->output);
    close_descriptor(&job->memory.plain_fd);
}

static void add_mapping(void *context, char *line)
{
    struct memory_job *job = context;
    uint64_t start = 0, end = 0, offset = 0;
    char readable = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %c%*s %" SCNx64, &start, &end, &readable, &offset) !=
            4 ||
        readable != 'r')
        return;
    if (!job->library && !offset && strstr(line, "/" JVM_LIBRARY))
        job->library = start;
    job->lacks_memory |=
        !array_push(&job->jvm.paged.pieces, job->error,
                    (struct memory_piece){start, end - start, &job->memory, start});
}

static bool open_jvm(struct memory_job *job, struct error *error)
{
    stopped_jvm_free(&job->jvm);
    job->jvm = (struct stopped_jvm)STOPPED_JVM_EMPTY;
    if (!process_visit_lines(job->process, "maps", '\n', add_mapping, job))
        return fail(error, "its mappings cannot be read: %s", strerror(errno));
    return !job->lacks_memory && stopped_jvm_open(&job->jvm, job->library, error);
}

static bool is_collecting(const struct memory_job *job, uint64_t flag)
{
    uint8_t value = 0;
    return source_read(&job->memory, flag, &value, 1, &(struct error){0}) && value;
}

static bool stop_between_collections(struct memory_job *job, uint64_t flag, uint64_t *start,
                                     struct error *error)
{
    for (double deadline = monotonic_seconds() + SECONDS_FOR_COLLECTION;;
         usleep(LOOK_MICROSECONDS)) {
        bool is_late = job->process->stopped || monotonic_seconds() > deadline;
        if (!snapshot_goes_on(job->options, error))
            return false;
        if (!is_late && is_collecting(job, flag))
            continue;
        *start = monotonic_nanoseconds();
        if (!stop_threads(&job->stopped, job->process, error))
            return false;
        if (is_late || !is_collecting(job, flag))
            return true;
        release_threads(&job->stopped);
    }
}

static bool discard(void *context, const uint8_t *bytes, size_t size)
{
    const struct memory_job *job = context;
    (void)bytes, (void)size;
    return snapshot_goes_on(job->options, job->error);
}

static void discard_local(void *context, const struct named_local *local)
{
    (void)context, (void)local;
}

/* Writing to nowhere reads every page that the dump needs, so the JVM need not wait for a slow disk
 * or pipe. */
static bool read_stopped_jvm(struct memory_job *job, struct error *error)
{
    for (const struct stopped_thread *thread = job->stopped.threads.at;
         thread < array_end(&job->stopped.threads); thread++) {
        uint8_t set[REGISTER_SET_SIZE];
        if (thread->id && read_registers(thread->id, set, sizeof set) &&
            !array_push(&job->registers, error, registers_of(set)))
            return false;
    }
    if (!open_jvm(job, error) ||
        !stopped_jvm_mark(&job->jvm, job->registers.at, job->registers.count, error) ||
        !stopped_jvm_write(&job->jvm, (struct hprof_output){job, .write = discard}, error))
        return false;
    visit_named_locals(&job->jvm.marking, discard_local, NULL);
    job->jvm.paged.is_sealed = true;
    return true;
}

static bool fail_reading(const struct memory_job *job, struct error *error)
{
    struct error cause = *error;
    return cause.code == ERROR_FAILED &&
           fail(error, "JVM %d cannot be read from its memory: %.900s", job->process->pid,
                cause.message);
}

static void restore_suspension(struct sigaction *before)
{
    sigaction(SIGTSTP, before, NULL);
}

static bool read_jvm(struct memory_job *job, uint64_t *pause, struct error *error)
{
    /* Were we suspended from the terminal, the JVM would stay stopped. */
    SCOPED(restore_suspension) struct sigaction before;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    uint64_t start = 0;
    if (!open_jvm(job, error))
        return fail_reading(job, error);
    if (!stop_between_collections(job, hotspot_collection_flag(&job->jvm.marking.vm), &start,
                                  error))
        return false;
    bool read = read_stopped_jvm(job, error) || fail_reading(job, error);
    release_threads(&job->stopped);
    *pause = monotonic_nanoseconds() - start;
    return read;
}

static bool write_dump(void *context, const uint8_t *bytes, size_t size)
{
    struct memory_job *job = context;
    return jvm_output_write(&job->output, bytes, size, job->error);
}

static bool add_companion(struct memory_job *job, struct snapshot_result *result,
                          struct error *error)
{
    SCOPED(companion_builder_free) struct companion_builder builder = {0};
    if (!(result->has_companion = companion_has_place(job->options, result)))
        return true;
    if (!jvm_output_begin_companion(&job->output, error) ||
        !companion_begin(&builder, job->output.companion.text, jvm_output_fingerprint(&job->output),
                         error))
        return false;
    companion_add_command(&builder, text_string(&job->process->command));
    visit_named_locals(&job->jvm.marking, companion_add_named_local, &builder);
    result->counts =
        (struct companion_counts){builder.local_count, .named_locals = builder.named_count};
    return companion_finish(&builder, error);
}

bool jvm_memory_snapshot(const struct process *process, const struct snapshot_options *options,
                         struct snapshot_result *result, struct error *error)
{
    SCOPED(memory_job_free)
    struct memory_job job = {
        process,
        options,
        error,
        .memory = {.name = "its memory",
                   .size = INT64_MAX,
                   .plain_fd = openat(process->handle, "mem", O_RDONLY | O_CLOEXEC)},
        .jvm = STOPPED_JVM_EMPTY,
        .output = JVM_OUTPUT_CLOSED};
#ifndef __x86_64__
    return fail(error, "--method core knows HotSpot's frames only on x86-64");
#endif
    if (job.memory.plain_fd < 0)
        return fail_tracing(process, error);
    result->method = METHOD_CORE;
    result->pause_is_exact = true;
    progress_begin(options->progress, "reading the JVM's memory", 0);
    struct hprof_output output = {&job, write_dump, .time = hprof_time_now(),
                                  .origin = "the memory of a stopped JVM"};
    if (!read_jvm(&job, &result->pause, error) ||
        !jvm_output_open(&job.output, options, job.jvm.marking.dump_bytes, error) ||
        !stopped_jvm_write(&job.jvm, output, error) || !add_companion(&job, result, error))
        return false;
    if (*job.jvm.partial)
        error_set(&result->warning, ERROR_FAILED, "the dump is partial: %s", job.jvm.partial);
    return jvm_output_publish(&job.output, result, error);
}

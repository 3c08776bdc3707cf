#include "live/jvm_fork.h"

#include "base/descriptor.h"
#include "live/agent.h"
#include "live/companion_writer.h"
#include "live/frozen_copy.h"
#include "live/jvm_output.h"
#include "live/seccomp.h"
#include "live/stopped_threads.h"

#include <linux/audit.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define PIECE_SIZE (256 * KIB)
#define LOOK_MILLISECONDS 100

/* The copy's page tables and marks, and its lists of classes and frames. */
#define SHARE_FOR_COPY 32
#define LEAST_FOR_COPY (8 * MIB)

/* Marking sends nothing, and takes about a second for each GiB. */
#define SILENT_SECONDS 30
#define SILENT_SECONDS_A_GIB 20

#define USE_RUNTIME \
    ". The JVM is unharmed. --method runtime takes the JVM's own dump, which pauses it"

struct fork_job {
    const struct jvm_process *process;
    const struct snapshot_options *options;
    struct channel agent;
    struct channel copy;
    struct copy_watch watch;
    struct jvm_output output;
    u8_array piece;
};

static void fork_job_free(struct fork_job *job)
{
    copy_watch_free(&job->watch);
    agent_disconnect(&job->copy);
    agent_disconnect(&job->agent);
    jvm_output_free(&job->output);
    array_free(&job->piece);
}

static bool fail_copy(struct fork_job *job, struct error *error)
{
    struct error reason = {.message = "its copy crashed or was killed"};
    copy_watch_stop(&job->watch, &reason);
    return fail(error, "JVM %d gave no snapshot: %.700s" USE_RUNTIME, job->process->os.pid,
                reason.message);
}

static bool wait_for_copy(struct fork_job *job, struct error *error)
{
    while (!channel_wait(&job->copy, LOOK_MILLISECONDS))
        if (!snapshot_goes_on(job->options, error))
            return false;
    return snapshot_goes_on(job->options, error);
}

static bool receive_fully(struct fork_job *job, void *bytes, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(job->copy.fd, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (!got || (got < 0 && errno != EINTR && errno != EAGAIN))
            return fail_copy(job, error);
        if (got < 0 && !wait_for_copy(job, error))
            return false;
        done += (size_t)MAX(got, 0);
    }
    return snapshot_goes_on(job->options, error);
}

static bool receive_dump(struct fork_job *job, struct error *error)
{
    if (!array_reserve(&job->piece, PIECE_SIZE, error))
        return false;
    for (uint64_t left = 0;;) {
        if (!left && !receive_fully(job, &left, sizeof left, error))
            return false;
        size_t size = MIN(left, PIECE_SIZE);
        if (!size)
            return true;
        if (!receive_fully(job, job->piece.at, size, error))
            return false;
        left -= size;
        job->watch.progress += size;
        job->watch.is_waiting_for_us = true;
        if (!jvm_output_write(&job->output, job->piece.at, size, error))
            return false;
        job->watch.is_waiting_for_us = false;
    }
}

/* The launcher's thread, which only waits, has the same filters as the one that will fork. */
static bool check_filters(const struct fork_job *job, struct error *error)
{
#ifdef __x86_64__
    static const struct seccomp_data FORK = {.nr = SYS_clone, .arch = AUDIT_ARCH_X86_64};
    SCOPED(release_threads) struct stopped_threads stopped = {0};
    const struct process *os = &job->process->os;
    if (!has_own_seccomp_filter(os))
        return true;
    enum seccomp_verdict verdict =
        stop_first_thread(&stopped, os) ? judge_calls(os->pid, &FORK, 1) : SECCOMP_UNREADABLE;
    if (verdict == SECCOMP_KILLS)
        return fail(error, "its seccomp filter would kill it for a fork");
    return verdict == SECCOMP_SPARES || job->options->method == METHOD_FORK ||
           fail(error, "it has a seccomp filter that only root can read; if that allows a fork, "
                       "give --method fork");
#else
    (void)job;
    return fail(error, "Holdfast knows HotSpot's frames only on x86-64");
#endif
}

static bool freeze(struct fork_job *job, bool *is_unsuited, struct error *error)
{
    const struct process *os = &job->process->os;
    struct message message;
    int lifeline = -1;
    *is_unsuited = true;
    if (!check_filters(job, error) ||
        !copy_has_room(os->pid, LEAST_FOR_COPY + os->anonymous_bytes / SHARE_FOR_COPY, error))
        return false;
    bool connected = agent_freeze(job->process, &job->agent, &lifeline, &job->copy, error);
    *is_unsuited = !connected && error->code != ERROR_IO;
    job->watch.program = os->pid;
    job->watch.silent_seconds =
        SILENT_SECONDS + SILENT_SECONDS_A_GIB * (unsigned)(os->anonymous_bytes / GIB);
    if (!connected || !copy_watch_start(&job->watch, lifeline, error))
        return false;
    if (!channel_receive(&job->agent, &message))
        return fail(error, "JVM %d ended", os->pid);
    if ((*is_unsuited = message_is(&message, "unknown")))
        return fail(error, "%s", message.words[1]);
    return message_is(&message, "frozen") ||
           fail(error, "JVM %d gave no snapshot: the system would not fork it (%s)" USE_RUNTIME,
                os->pid, message.words[1]);
}

static bool wait_for_marking(struct fork_job *job, uint64_t *bytes, bool *is_unsuited,
                             struct error *error)
{
    struct message message;
    progress_begin(job->options->progress, "waiting for the JVM's copy", 0);
    if (!wait_for_copy(job, error))
        return false;
    if (!channel_receive(&job->copy, &message))
        return fail_copy(job, error);
    if ((*is_unsuited = message_is(&message, "unknown")))
        return fail(error, "%s", message.words[1]);
    *bytes = (uint64_t)message_number(&message, 1);
    return message_is(&message, "marked") || fail(error, "JVM %d gave no snapshot: %s" USE_RUNTIME,
                                                  job->process->os.pid, message.words[1]);
}

static bool add_companion(struct fork_job *job, struct snapshot_result *result, struct error *error)
{
    struct companion_totals totals = {0};
    struct error trouble;
    struct message paused;
    job->watch.is_waiting_for_us = true;
    if (channel_receive(&job->agent, &paused))
        result->pause = (uint64_t)message_number(&paused, 1);
    result->pause_is_exact = true;
    if (!companion_has_place(job->options, result))
        return true;
    if (!jvm_output_begin_companion(&job->output, error))
        return false;
    job->watch.is_waiting_for_us = false;
    result->has_companion = companion_write(
        job->process, (struct channel *[]){&job->copy, &job->agent, NULL},
        jvm_output_fingerprint(&job->output), job->output.companion.text, &totals, &trouble);
    companion_report(&totals, &trouble, result);
    return true;
}

bool jvm_fork_snapshot(const struct jvm_process *process, const struct snapshot_options *options,
                       struct snapshot_result *result, bool *is_unsuited, struct error *error)
{
    SCOPED(fork_job_free)
    struct fork_job job = {process, options, .agent.fd = -1, .copy.fd = -1,
                           .output = JVM_OUTPUT_CLOSED};
    uint64_t bytes = 0;
    result->method = METHOD_FORK;
    if (!freeze(&job, is_unsuited, error) || !wait_for_marking(&job, &bytes, is_unsuited, error) ||
        !jvm_output_open(&job.output, options, bytes, error))
        return false;
    if (!CHANNEL_SEND(&job.copy, "dump"))
        return fail_copy(&job, error);
    if (!receive_dump(&job, error) || !add_companion(&job, result, error))
        return false;
    copy_watch_free(&job.watch);
    return jvm_output_publish(&job.output, result, error);
}

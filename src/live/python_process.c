#include "live/python_process.h"

#include "base/descriptor.h"
#include "common/channel.h"
#include "common/descriptor_passing.h"
#include "live/frozen_copy.h"
#include "live/jvm_process.h"
#include "live/python_binding.h"
#include "live/python_copier.h"
#include "live/seccomp.h"
#include "python/protocol.h"

#include <fcntl.h>
#include <sys/stat.h>

#define LOOK_MILLISECONDS 50
#define MOST_COPIES 12

/* A scan takes two bytes for every 16 of the heap, a stack of objects, and the probe's buffers. */
#define HEAP_BYTES_A_SCAN_BYTE 4
#define PROBE_BYTES (10 * MIB)
/* It writes nothing until it has seen the whole heap. */
#define LEAST_SILENT_SECONDS 30
#define SILENT_SECONDS_A_GIB 120

/* -1 unless that very process is listening: anyone may take a name in the abstract namespace. The
 * queue may be full, while the listener waits for the GIL. */
static int connect_to(const struct process *process)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (struct sockaddr *)&address, python_address(process->own_pid, &address)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != process->pid ||
        fcntl(fd, F_SETFL, 0) != 0)
        close_descriptor(&fd);
    return fd;
}

struct signs {
    bool has_python;
    bool has_binding;
};

static void take_sign(void *context, const char *path, const char *permissions)
{
    struct signs *signs = context;
    const char *name = permissions[2] == 'x' ? file_name_of(path) : "";
    signs->has_python |=
        glob_matches("libpython?.*.so*", name) || glob_matches("*.cpython-3*.so", name);
    signs->has_binding |= glob_matches("*/holdfast/_binding.cpython-3*.so", path);
}

/* One that has both a JVM and a Python is the JVM's, unless its Python has the binding. */
bool process_is_python(const struct process *process)
{
    const char *name = file_name_of(process->executable);
    struct signs signs = {.has_python = starts_with(name, "python")};
    process_visit_mapped_files(process, take_sign, &signs);
    return signs.has_binding || (signs.has_python && !process_is_jvm(process));
}

void python_describe(const struct process *process, struct runtime_facts *facts)
{
    SCOPED(process_image_close) struct process_image image = PROCESS_IMAGE_CLOSED;
    struct error ignored;
    bool is_open = process_image_open(&image, process, &ignored);
    uint32_t version = python_version(&image);
    if (version)
        snprintf(facts->version, sizeof facts->version, "%u.%u.%u", version >> 24,
                 version >> 16 & 0xff, version >> 8 & 0xff);
    SCOPED_DESCRIPTOR int recorded = is_open ? -1 : connect_to(process);
    facts->refuses_attach = is_open ? !check_python(process, &image, &ignored) : recorded < 0;
}

struct python_job {
    const struct process *process;
    const struct snapshot_options *options;
    struct snapshot_result *result;
    struct private_file draft;
    int scratch; /* what the process writes to, if it may not have the draft */
    struct process_image image;
    uint64_t serve;
    int binding;
    struct copy_watch watch;
    struct channel channel;
    bool was_unlucky; /* the last attempt failed by the moment that it was made at */
};

static void python_job_free(struct python_job *job)
{
    copy_watch_free(&job->watch);
    close_descriptor(&job->channel.fd);
    close_descriptor(&job->binding);
    close_descriptor(&job->scratch);
    process_image_close(&job->image);
    private_file_close(&job->draft);
}

static int their_file(const struct python_job *job)
{
    return job->scratch >= 0 ? job->scratch : job->draft.fd;
}

/* Whoever has had a file's descriptor may keep it, and change the file or its mode later. */
static bool begin_file(struct python_job *job, struct error *error)
{
    const struct destination *output = &job->options->output;
    char folder[PATH_MAX];
    if (!destination_begin(output, &job->draft, error))
        return false;
    if (destination_is_stream(output))
        return scratch_file(&job->scratch, error);
    folder_of(output->path, folder);
    return (job->process->user == geteuid() && process_shares(job->process, "/")) ||
           private_file_unnamed(folder, &job->scratch, error);
}

static uint64_t bytes_written(const struct python_job *job)
{
    struct stat status = {0};
    fstat(their_file(job), &status);
    return (uint64_t)status.st_size;
}

static bool publish(struct python_job *job, struct error *error)
{
    job->result->bytes = bytes_written(job);
    job->result->pause_is_exact = true;
    if (job->scratch >= 0 && !copy_contents(job->scratch, job->draft.fd))
        return fail(error, "%s: %s", job->options->output.path, strerror(errno));
    return destination_publish(&job->options->output, &job->draft, error);
}

static void request(struct python_job *job, const char *verb, int fd)
{
    if (send_descriptor(job->channel.fd, fd))
        CHANNEL_SEND(&job->channel, verb);
}

/* The program itself begins to write as soon as it has the GIL. */
static bool write_snapshot(struct python_job *job, struct message *reply, struct error *error)
{
    pid_t pid = job->process->pid;
    bool is_copy = job->watch.is_running;
    struct gil_wait wait = {job->process, .options = job->options};
    if (ftruncate(their_file(job), 0) != 0)
        return fail(error, "%s: %s", job->options->output.path, strerror(errno));
    progress_begin(job->options->progress, "waiting for Python's snapshot", 0);
    request(job, "snapshot", their_file(job));
    job->watch.is_waiting_for_us = false;
    while (!channel_wait(&job->channel, LOOK_MILLISECONDS)) {
        uint64_t bytes = bytes_written(job);
        job->watch.progress = bytes;
        if (!(bytes || is_copy ? snapshot_goes_on(job->options, error)
                               : keep_waiting_for_gil(&wait, error)))
            return false;
    }
    bool has_reply = channel_receive(&job->channel, reply);
    struct error reason;
    if (has_reply && message_is(reply, "written")) {
        if (message_number(reply, 2) > 1)
            error_set(&job->result->warning, ERROR_FAILED,
                      "process %d has subinterpreters, whose heaps are not in the snapshot", pid);
        return true;
    }
    if (has_reply && message_is(reply, PYTHON_NOT_LOADED))
        return fail_binding_refused(job->process, reply->words[1], error);
    if (has_reply && (job->was_unlucky = message_is(reply, "unsettled")))
        return fail(error, "process %d was allocating at every fork; try again", pid);
    if (has_reply)
        return fail(error, "process %d could not write %s: %.200s", pid, job->options->output.path,
                    reply->words[1]);
    if (!copy_watch_stop(&job->watch, &reason))
        return fail(error, "process %d is unharmed, but %s", pid, reason.message);
    return is_copy ? fail(error, "process %d is unharmed, but its copy crashed or was killed", pid)
                   : fail(error, "process %d ended before its snapshot was written", pid);
}

static bool start_watch(struct python_job *job, int lifeline, struct error *error)
{
    uint64_t seconds = job->process->anonymous_bytes * SILENT_SECONDS_A_GIB / GIB;
    job->watch = (struct copy_watch){.program = job->process->pid,
                                     .silent_seconds = LEAST_SILENT_SECONDS + (unsigned)seconds,
                                     .never_sleeps = true,
                                     .is_waiting_for_us = true};
    return copy_watch_start(&job->watch, lifeline, error);
}

static bool reconnect(struct python_job *job)
{
    close_descriptor(&job->channel.fd);
    job->channel = (struct channel){.fd = connect_to(job->process)};
    return job->channel.fd >= 0;
}

static bool copy_recorded(struct python_job *job, bool *was_refused, struct error *error)
{
    pid_t pid = job->process->pid;
    struct gil_wait wait = {job->process, .options = job->options};
    struct message reply;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot make a socket: %s", strerror(errno));
    bool is_watched = start_watch(job, ends[0], error);
    if (is_watched)
        request(job, "fork", ends[1]);
    close(ends[1]);
    while (is_watched && !channel_wait(&job->channel, LOOK_MILLISECONDS))
        if (!keep_waiting_for_gil(&wait, error))
            return false;
    if (!is_watched)
        return false;
    if ((job->was_unlucky = !channel_receive(&job->channel, &reply)))
        return fail(error, "process %d ended or forked before its snapshot was taken", pid);
    job->result->pause += (uint64_t)message_number(&reply, 1);
    *was_refused = !message_is(&reply, "forked");
    return !*was_refused || fail(error, "process %d could not fork: %.200s", pid, reply.words[1]);
}

/* A binding that the program has imported knows what native code held at its baseline. */
static bool find_binding(struct python_job *job, struct error *error)
{
    if (job->serve || job->binding >= 0)
        return true;
    return process_image_open(&job->image, job->process, error) &&
           check_python(job->process, &job->image, error) &&
           ((job->serve = process_image_symbol(&job->image, PYTHON_SERVE_COPY_NAME)) ||
            python_binding_open(job->process, &job->image, job->options->progress, &job->binding,
                                error));
}

static bool copy_unprepared(struct python_job *job, struct error *error)
{
    struct python_copy copy = {-1, -1, 0};
    bool is_made =
        find_binding(job, error) &&
        copier_make_copy(job->process, &job->image, job->options, job->serve, &copy, error);
    close_descriptor(&job->channel.fd);
    job->channel = (struct channel){.fd = copy.channel};
    job->result->pause += copy.pause;
    if (!is_made) {
        close_descriptor(&copy.lifeline);
        process_image_check(&job->image, job->process, error); /* which would be the real cause */
        return false;
    }
    if (!start_watch(job, copy.lifeline, error))
        return false;
    send_descriptor(copy.channel, job->binding);
    return true;
}

static bool check_room(const struct process *process, struct error *error)
{
    struct error lack;
    return copy_has_room(process->pid,
                         process->anonymous_bytes / HEAP_BYTES_A_SCAN_BYTE + PROBE_BYTES, &lack) ||
           fail(error, "process %d was not forked: %s", process->pid, lack.message);
}

/* A copy stalls if another thread had a lock of the C library's at the moment of the fork. */
static bool snapshot_copy(struct python_job *job, bool *was_refused, struct error *error)
{
    /* Only a tracer can tell whether a filter would kill the process for a fork. */
    bool may_ask = job->options->method == METHOD_FORK || !has_own_seccomp_filter(job->process);
    job->result->method = METHOD_FORK;
    for (int attempt = 1; !(*was_refused = !check_room(job->process, error)); attempt++) {
        job->was_unlucky = job->watch.has_stalled = false;
        bool is_made = may_ask && reconnect(job) ? copy_recorded(job, was_refused, error)
                                                 : !(*was_refused = !copy_unprepared(job, error));
        if (is_made && write_snapshot(job, &(struct message){0}, error))
            return true;
        copy_watch_free(&job->watch);
        if (!(job->watch.has_stalled || job->was_unlucky) || attempt == MOST_COPIES)
            return false;
    }
    return false;
}

/* Only under `record`, and so with a connection. */
static bool snapshot_in_place(struct python_job *job, struct error *error)
{
    struct message reply;
    copy_watch_free(&job->watch);
    job->watch = (struct copy_watch){0};
    job->result->method = METHOD_RUNTIME;
    if (!write_snapshot(job, &reply, error))
        return false;
    job->result->pause = (uint64_t)message_number(&reply, 1);
    return true;
}

static bool take(struct python_job *job, struct error *error)
{
    enum snapshot_method method = job->options->method;
    bool was_refused = false;
    if (method == METHOD_RUNTIME)
        return reconnect(job) ? snapshot_in_place(job, error)
                              : fail(error,
                                     "--method runtime is for a Python under holdfast record, and "
                                     "process %d does not answer as one",
                                     job->process->pid);
    if (snapshot_copy(job, &was_refused, error))
        return true;
    if (method == METHOD_FORK || !was_refused || !reconnect(job))
        return false;
    error_set(&job->result->warning, ERROR_FAILED, "%.900s. It was paused for the snapshot instead",
              error->message);
    return snapshot_in_place(job, error);
}

static bool check_options(const struct snapshot_options *options, struct error *error)
{
    if (options->gzip)
        return fail_usage(error, "Python cannot compress its snapshot; do that afterwards");
    if (options->no_gc || options->force)
        return fail_usage(error, "--no-gc and --force are for a JVM, not for Python");
    return options->method != METHOD_CORE || fail_usage(error, "--method core is for a JVM");
}

bool python_snapshot(const struct process *process, const struct snapshot_options *options,
                     struct snapshot_result *result, struct error *error)
{
    SCOPED(python_job_free)
    struct python_job job = {process,        options,         result,
                             .draft.fd = -1, .scratch = -1,   .image = PROCESS_IMAGE_CLOSED,
                             .binding = -1,  .channel.fd = -1};
    if (!check_options(options, error))
        return false;
    if (process->stopped)
        return fail(error, "process %d is stopped; let it continue, or detach its debugger",
                    process->pid);
    return begin_file(&job, error) && take(&job, error) && publish(&job, error);
}

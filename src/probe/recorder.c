/* The life of a recording: its file's name, its start in each process, and its end. */
#include "probe/recorder.h"

#include "probe/definitions.h"
#include "probe/registry.h"
#include "walk/sized.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_FILE_LIMIT (256 * KIB)
#define SMALLEST_MEMORY_LIMIT (64 * KIB)
#define LARGEST_MEMORY_LIMIT (4 * GIB)
#define USUAL_MEMORY_LIMIT (64 * MIB)
#define SUFFIX ".hfr"
#define MOST_NAMES 1000

const char *hf_probe_version(void)
{
    return HOLDFAST_VERSION;
}

static void renew_ticket(hf_recording *recording)
{
    static _Atomic uint64_t last_ticket;
    *recording->ticket = ++last_ticket;
}

/* app.hfr, then app.PID.hfr, and then app.PID-2.hfr and so on, as pids are used again. */
static int create_under_free_name(hf_recording *recording)
{
    const char *path = recording->path;
    size_t stem = strlen(path);
    if (stem >= strlen(SUFFIX) && strcmp(path + stem - strlen(SUFFIX), SUFFIX) == 0)
        stem -= strlen(SUFFIX);
    int failure = recording->header.forked ? EEXIST : output_create(&recording->output, path);
    for (unsigned attempt = 1; failure == EEXIST && attempt <= MOST_NAMES; attempt++) {
        char name[PATH_MAX + 32];
        char repeat[16] = "";
        if (attempt > 1)
            snprintf(repeat, sizeof repeat, "-%u", attempt);
        snprintf(name, sizeof name, "%.*s.%d%s%s", (int)stem, path, getpid(), repeat, path + stem);
        failure = output_create(&recording->output, name);
    }
    return failure;
}

static int begin_file(hf_recording *recording)
{
    recording->header.start = clock_take_point(recording->clock);
    int failure = create_under_free_name(recording);
    if (!failure)
        failure = output_begin(&recording->output, &recording->header);
    if (!failure)
        failure = definitions_begin(recording);
    if (failure) {
        output_discard(&recording->output);
        recording->output.path[0] = '\0';
        recording->phase = RECORDER_FAILED;
        guest_warn(recording->path, "cannot record", MAX(failure, 0));
        return failure;
    }
    recording->phase = RECORDER_RUNNING;
    return 0;
}

static hf_status status_of(enum recorder_phase phase)
{
    return phase == RECORDER_RUNNING ? HF_OK : phase == RECORDER_FAILED ? HF_IO_ERROR : HF_FAILED;
}

hf_status recorder_admit(hf_recording *recording, const struct guest_visit *visit)
{
    if (recorder_is_foreign(recording))
        return HF_FAILED;
    if (visit->nested)
        return HF_BUSY;
    if (recording->phase == RECORDER_WAITING) {
        pthread_mutex_lock(&recording->lock);
        if (recording->phase == RECORDER_WAITING)
            begin_file(recording);
        pthread_mutex_unlock(&recording->lock);
    }
    return status_of(recording->phase);
}

/* True for the one call that ends it. */
static bool end_in(hf_recording *recording, enum recorder_phase end)
{
    enum recorder_phase running = RECORDER_RUNNING;
    if (!atomic_compare_exchange_strong(&recording->phase, &running, end))
        return false;
    renew_ticket(recording);
    return true;
}

hf_status recorder_check(hf_recording *recording, int failure)
{
    if (failure && end_in(recording, RECORDER_FAILED)) {
        bool spares_disk = failure == OUTPUT_AT_DISK_SHARE;
        output_set_state(&recording->output, failure < 0 ? HFR_AT_LIMIT : HFR_FAILED,
                         spares_disk ? ENOSPC : MAX(failure, 0));
        guest_warn(recording->output.path,
                   spares_disk   ? "the recording stopped, to leave room on its disk"
                   : failure < 0 ? "the recording stopped at its size limit"
                                 : "the recording stopped",
                   MAX(failure, 0));
    }
    return failure ? HF_IO_ERROR : HF_OK;
}

void recorder_count_loss(hf_recording *recording, enum loss loss)
{
    enum recorder_phase phase = recording->phase;
    if (recorder_is_foreign(recording) || phase == RECORDER_WAITING || phase == RECORDER_FINISHED)
        return;
    struct hfr_status *status = recording->output.status.at;
    if (status)
        __atomic_fetch_add(loss == LOST_EVENT ? &status->lost_events : &status->lost_definitions, 1,
                           __ATOMIC_RELAXED);
}

static void release_file(hf_recording *recording)
{
    while (recording->stream_count)
        stream_free(&recording->streams[--recording->stream_count]);
    stream_free(&recording->definitions);
    output_close(&recording->output);
    recording->output.path[0] = '\0';
}

void recorder_leave_parent(hf_recording *recording)
{
    release_file(recording);
    renew_ticket(recording);
    recording->header.forked = true;
    recording->draining = false;
    recording->snapshot_count = 0;
    recording->defined[HFR_THREAD] = 0;
    if (recording->phase == RECORDER_RUNNING)
        recording->phase = RECORDER_WAITING;
}

static void destroy(hf_recording *recording)
{
    release_file(recording);
    intern_table_free(&recording->interned);
    guest_unmap((void *)recording->ticket, sizeof *recording->ticket);
    guest_unmap(recording, sizeof *recording);
}

static hf_recording *create(const struct hf_recording_options *options)
{
    hf_recording *recording = guest_map(sizeof *recording);
    if (!recording)
        return NULL;
    pthread_mutex_init(&recording->lock, NULL);
    recording->output = OUTPUT_CLOSED;
    recording->output.limit = options->file_limit;
    recording->output.spares_disk = !options->file_limit;
    recording->ticket = guest_map(sizeof *recording->ticket);
    if (!recording->ticket || !intern_table_init(&recording->interned, options->memory_limit)) {
        destroy(recording);
        return NULL;
    }
    madvise((void *)recording->ticket, sizeof *recording->ticket, MADV_WIPEONFORK);
    renew_ticket(recording);
    recording->clock = clock_choose();
    recording->bounded = options->flags & HF_RECORDING_BOUNDED;
    recording->defined[HFR_EVENT_KIND] = HFR_FIRST_DEFINED_EVENT - 1;
    strncat(recording->runtime, options->runtime ? options->runtime : "", HF_LONGEST_NAME);
    strncat(recording->language, options->language ? options->language : "", HF_LONGEST_NAME);
    recording->header =
        (struct output_header){recording->runtime, recording->language, .clock = recording->clock};
    return recording;
}

static hf_status read_options(struct hf_recording_options *ours,
                              const struct hf_recording_options *given)
{
    hf_status status = sized_read_options(ours, given);
    if (status != HF_OK)
        return status;
    ours->memory_limit = ours->memory_limit ? ours->memory_limit : USUAL_MEMORY_LIMIT;
    if (!ours->path || !*ours->path || ours->memory_limit < SMALLEST_MEMORY_LIMIT ||
        ours->memory_limit > LARGEST_MEMORY_LIMIT ||
        (ours->file_limit && ours->file_limit < SMALLEST_FILE_LIMIT))
        return HF_BAD_ARGUMENT;
    return ours->flags & ~(uint64_t)(HF_RECORDING_REPLACE | HF_RECORDING_BOUNDED) ? HF_UNSUPPORTED
                                                                                  : HF_OK;
}

/* The path is made absolute, since the program may change its folder before it forks. */
static int claim_path(hf_recording *recording, const struct hf_recording_options *options)
{
    char *path = recording->path;
    if (*options->path != '/' && !getcwd(path, sizeof recording->path))
        return errno;
    size_t used = strlen(path);
    size_t room = sizeof recording->path - used;
    if ((size_t)snprintf(path + used, room, "%s%s", used ? "/" : "", options->path) >= room)
        return ENAMETOOLONG;
    int failure = output_check_target(path);
    if (!failure && options->flags & HF_RECORDING_REPLACE && !output_is_in_use(path))
        unlink(path);
    return failure;
}

hf_status hf_recording_open(const struct hf_recording_options *options, hf_recording **recording)
{
    if (!recording)
        return HF_BAD_ARGUMENT;
    *recording = NULL;
    GUEST_VISIT(visit);
    struct hf_recording_options ours = {.size = sizeof ours};
    hf_status status = visit.nested ? HF_BUSY : read_options(&ours, options);
    if (status != HF_OK)
        return status;
    hf_recording *made = registry_prepare() ? create(&ours) : NULL;
    if (!made)
        return HF_NO_MEMORY;
    int failure = claim_path(made, &ours);
    if (failure)
        guest_warn(ours.path, "cannot record", failure);
    else
        failure = begin_file(made);
    if (failure) {
        destroy(made);
        visit.saved_errno = failure;
        return HF_IO_ERROR;
    }
    registry_add(made);
    *recording = made;
    return HF_OK;
}

const char *hf_recording_path(hf_recording *recording)
{
    GUEST_VISIT(visit);
    if (!recording || recorder_is_foreign(recording) ||
        recorder_admit(recording, &visit) == HF_BUSY)
        return NULL;
    return recording->output.path[0] ? recording->output.path : NULL;
}

/* Only a caller that knows the other threads to be done may seal their streams. */
static hf_status finish(hf_recording *recording, bool seal)
{
    pthread_mutex_lock(&recording->lock);
    if (recording->phase == RECORDER_WAITING)
        recording->phase = RECORDER_FINISHED;
    if (recording->phase == RECORDER_RUNNING) {
        /* A failure from here on loses nothing: the records stay in their open chunks. */
        definitions_add_clock_point(recording);
        for (size_t i = 0; seal && i < recording->stream_count; i++)
            stream_seal(&recording->streams[i], &recording->output);
        /* The definitions stay near the file's beginning too, for a copy that is cut short. */
        if (seal)
            stream_seal_last(&recording->definitions, &recording->output);
    }
    if (end_in(recording, RECORDER_FINISHED))
        output_set_state(&recording->output, HFR_FINISHED, 0);
    pthread_mutex_unlock(&recording->lock);
    return recording->phase == RECORDER_FINISHED ? HF_OK : HF_IO_ERROR;
}

hf_status hf_recording_stop(hf_recording *recording)
{
    if (!recording)
        return HF_BAD_ARGUMENT;
    GUEST_VISIT(visit);
    if (recorder_is_foreign(recording))
        return HF_FAILED;
    return visit.nested ? HF_BUSY : finish(recording, false);
}

hf_status hf_recording_close(hf_recording *recording)
{
    if (!recording)
        return HF_OK;
    GUEST_VISIT(visit);
    if (recorder_is_foreign(recording))
        return HF_FAILED;
    if (visit.nested)
        return HF_BUSY;
    registry_remove(recording);
    hf_status status = finish(recording, true);
    destroy(recording);
    return status;
}

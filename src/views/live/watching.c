#include "views/live/watching.h"

#include "analysis/growth/trend.h"
#include "base/quantity.h"
#include "common/monotonic.h"
#include "live/destination.h"
#include "live/process.h"
#include "live/scenario.h"
#include "views/dump/diff/parts.h"
#include "views/dump/suspect_rows.h"
#include "views/live/capture.h"

#include <string.h>

#define USUAL_COUNT 6
#define USUAL_WARM_UP 2
#define USUAL_INTERVAL (30 * (uint64_t)1000000000)

/* A cache that is filling looks like a leak until it is full. So unless the user has given a count,
 * a scenario is run for as long as something grows, up to this many snapshots. */
#define PATIENT_COUNT 21

struct watch {
    struct answer *answer;
    struct taken_input *input;
    const struct dump_options *options;
    struct process process; /* to tell it from another that has come to have its id */
    uint64_t began;
    uint64_t round_began;
    uint64_t first_bytes;
    size_t count; /* of the snapshots so far */
};

static void watch_free(struct watch *watch)
{
    process_close(&watch->process);
}

static bool has_gate(const struct watch *watch)
{
    return suspect_options(watch->answer->request)->fail_over != UINT64_MAX;
}

static size_t planned_count(const struct watch *watch)
{
    return watch->options->count ? watch->options->count : USUAL_COUNT;
}

/* Whole lines, so that a build's log has them too. */
static PRINTF_LIKE(2, 3) void tell(const struct watch *watch, const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    progress_begin(&watch->answer->work->progress, NULL, 0);
    fprintf(stderr, "%sholdfast: %s\n", is_capable_terminal(stderr) ? "\r\033[K" : "", line);
}

static void tell_of_snapshot(struct watch *watch)
{
    const taken_heaps *heaps = &watch->input->heaps;
    uint64_t bytes = 0;
    for (size_t i = 0; i < heaps->count; i++) {
        const struct series *series = &heaps->at[i].series;
        bytes += series->entries.at[series->entries.count - 1].facts.reachable.bytes;
    }
    bool is_extra = watch->count > planned_count(watch);
    if (watch->count == 1) {
        watch->first_bytes = bytes;
        tell(watch, "snapshot 1 of %zu: %s reachable. Ctrl-C reports what there is so far.",
             planned_count(watch), readable_size(bytes).text);
        return;
    }
    tell(watch, "snapshot %zu of %s%zu: %s reachable (%s)%s", watch->count,
         is_extra ? "at most " : "", is_extra ? PATIENT_COUNT : planned_count(watch),
         readable_size(bytes).text,
         readable_change((int64_t)(bytes - watch->first_bytes), readable_size).text,
         watch->count == planned_count(watch) + 1 ? ", to see whether the growth levels off" : "");
}

static struct taken_heap *same_heap(const taken_heaps *heaps, const struct taken_heap *heap)
{
    for (size_t i = 0; i < heaps->count; i++)
        if (heaps->at[i].pid == heap->pid && strcmp(heaps->at[i].part, heap->part) == 0)
            return &heaps->at[i];
    return NULL;
}

/* A heap that is left over has no successor. A worker thread may well have had one job to do. */
static bool drop_heap(struct watch *watch, struct taken_heap *heap)
{
    remove_snapshot(heap->path);
    if (*heap->first_path)
        remove_snapshot(heap->first_path);
    series_free(&heap->series);
    if (*heap->part)
        return true;
    error_set(&watch->input->gap, ERROR_FAILED, "a worker did not last through the rounds");
    return answer_warn(watch->answer, "worker %d did not last through the rounds, and is left out",
                       heap->pid);
}

/* The fresh heaps take over the histories of the earlier ones, and their place. */
static bool replace_heaps(struct watch *watch, taken_heaps *fresh)
{
    taken_heaps *heaps = &watch->input->heaps;
    bool dropped = true;
    for (size_t i = 0; i < heaps->count; i++) {
        struct taken_heap *earlier = &heaps->at[i];
        struct taken_heap *later = same_heap(fresh, earlier);
        if (!later) {
            dropped &= drop_heap(watch, earlier);
            continue;
        }
        if (*earlier->first_path)
            remove_snapshot(earlier->path);
        strcpy(later->first_path, *earlier->first_path ? earlier->first_path : earlier->path);
        later->series = earlier->series;
    }
    array_free(heaps);
    array_move(heaps, fresh);
    return dropped;
}

/* If it fails, all is as it was. */
static bool take_next(struct watch *watch)
{
    struct answer *answer = watch->answer;
    SCOPED_ARRAY taken_heaps fresh = {0};
    json_auto_t *row = json_object();
    char number[32];
    char path[PATH_MAX];
    snprintf(number, sizeof number, "%zu", watch->count + 1);
    /* A collection leaves the least doubt about what is dead. Its pause is for a test, and not for
     * a program that is only watched. */
    struct capture capture = {answer,
                              path,
                              .with_workers = true,
                              .collects_first = (watch->options->between || has_gate(watch)) &&
                                                !watch->options->no_gc,
                              .is_in_series = true,
                              .cancelled = INTERRUPTED,
                              .row = row,
                              .heaps = &fresh};
    if (!row)
        return fail_memory(answer->error);
    watch->round_began = monotonic_nanoseconds();
    watch->began = watch->count ? watch->began : watch->round_began;
    if (!process_is_alive(&watch->process))
        return fail(answer->error, "process %d has ended", watch->process.pid);
    if (!sibling_path(watch->input->dump.path, number, path, answer->error) ||
        !take_heaps(&capture, watch->process.pid)) {
        for (size_t i = 0; i < fresh.count; i++)
            remove_snapshot(fresh.at[i].path);
        return false;
    }
    if (capture.lacks_worker)
        error_set(&watch->input->gap, ERROR_FAILED, "a worker is left out");
    watch->count++;
    return replace_heaps(watch, &fresh) &&
           answer_set(answer, answer->result, "snapshot", json_incref(row));
}

static bool note_heaps(struct watch *watch)
{
    struct answer *answer = watch->answer;
    const struct request *request = answer->request;
    for (size_t i = 0; i < watch->input->heaps.count; i++) {
        struct taken_heap *heap = &watch->input->heaps.at[i];
        if (!series_add(&heap->series, heap->path, watch->round_began - watch->began,
                        &request->read, &request->app, growth_thresholds(request, 0, true).least,
                        answer->work, answer->error))
            return false;
    }
    tell_of_snapshot(watch);
    return true;
}

static bool run_round(struct watch *watch)
{
    const struct dump_options *options = watch->options;
    struct error *error = watch->answer->error;
    uint64_t interval = options->every || options->between ? options->every : USUAL_INTERVAL;
    if (options->between && !run_scenario(options->between, error))
        return false;
    progress_begin(&watch->answer->work->progress,
                   interval ? "waiting for the next snapshot" : NULL, 0);
    return wait_until(watch->round_began + interval, error);
}

static bool warm_up(struct watch *watch)
{
    const struct dump_options *options = watch->options;
    uint32_t rounds = options->warm_up   ? options->warm_up - 1
                      : options->between ? USUAL_WARM_UP
                                         : 0;
    for (uint32_t round = 0; round < rounds; round++) {
        tell(watch, "warming up, round %u of %u", round + 1, rounds);
        watch->round_began = monotonic_nanoseconds();
        if (!run_round(watch))
            return false;
    }
    return true;
}

static bool wants_more(const struct watch *watch)
{
    const struct request *request = watch->answer->request;
    const taken_heaps *heaps = &watch->input->heaps;
    if (watch->count < planned_count(watch))
        return true;
    if (watch->options->count || !watch->options->between || watch->count == PATIENT_COUNT)
        return false;
    /* Half of what would come to the limit, if it went on through all the rounds. */
    uint64_t limit = has_gate(watch) ? suspect_options(request)->fail_over
                                     : growth_thresholds(request, 0, true).least;
    for (size_t i = 0; i < heaps->count; i++)
        if (series_is_growing(&heaps->at[i].series,
                              MAX(1, (double)limit / (PATIENT_COUNT - 1) / 2)))
            return true;
    return false;
}

/* What has been seen is reported, above all if the program has died of it. */
static bool end_early(struct watch *watch)
{
    struct answer *answer = watch->answer;
    struct error *why = &watch->input->gap;
    if (error_is_memory(answer->error) || answer->error->code == ERROR_USAGE)
        return false;
    *why = *answer->error;
    if (*INTERRUPTED)
        error_set(why, ERROR_CANCELLED, "it was interrupted");
    if (watch->count < 2)
        return fail_as(answer->error, why->code, "there is nothing to compare yet, as %.900s",
                       why->message);
    answer->status = !*INTERRUPTED;
    return answer_warn(answer, "this has only %zu snapshots, as %s", watch->count, why->message);
}

/* A worker that began in the last round has nothing to be compared with. */
static void keep_comparable(taken_heaps *heaps)
{
    size_t kept = 0;
    for (size_t i = 0; i < heaps->count; i++)
        if (*heaps->at[i].first_path)
            heaps->at[kept++] = heaps->at[i];
        else
            series_free(&heaps->at[i].series);
    heaps->count = kept;
}

bool watch_process(struct answer *answer, struct taken_input *input, pid_t pid)
{
    SCOPED(watch_free)
    struct watch watch = {answer, input, &answer->request->dump, .process = PROCESS_CLOSED};
    if (has_gate(&watch) && planned_count(&watch) < FEWEST_FOR_TREND)
        return fail_usage(answer->error,
                          "--fail-over needs a --count of %d or more to tell what grows steadily",
                          FEWEST_FOR_TREND);
    if (!process_open(&watch.process, pid, answer->error))
        return false;
    SCOPED(interruption_release) struct interruption interruption = interruption_catch();
    (void)interruption;
    bool goes_on = warm_up(&watch);
    while (goes_on && wants_more(&watch) &&
           (goes_on = (!watch.count || run_round(&watch)) && take_next(&watch)))
        if (!note_heaps(&watch))
            return false;
    if (!goes_on && !end_early(&watch))
        return false;
    keep_comparable(&input->heaps);
    return answer_set(answer, answer->result, "finished", json_boolean(goes_on));
}

#include "views/export/parts.h"

#include "analysis/holder_tree/holder_tree.h"
#include "common/event_names.h"
#include "events/profile.h"
#include "render/stack_profile.h"
#include "views/recording/recordings.h"
#include "views/recording/trace/notices.h"

/* Without --limit. A flame graph cannot draw what is narrower. */
#define USUAL_HOLDERS 10000
#define SMALLEST_HOLDER_DIVISOR 100000

/* The names and their order are those of Go's heap profiles. */
enum { ALLOC_OBJECTS, ALLOC_SPACE, INUSE_OBJECTS, INUSE_SPACE };
static const struct sample_type MEMORY_TYPES[] = {{"alloc_objects", "count"},
                                                  {"alloc_space", "bytes"},
                                                  {"inuse_objects", "count"},
                                                  {"inuse_space", "bytes"}};
static const struct sample_type TIME_TYPES[] = {{"calls", "count"}, {"wall", "nanoseconds"}};

struct profiling {
    struct answer *answer;
    struct opened_recording opened;
    struct stack_profile profile;
    struct text name;
};

static void profiling_free(struct profiling *profiling)
{
    close_recording(&profiling->opened);
    stack_profile_free(&profiling->profile);
    text_free(&profiling->name);
}

static void set_types(struct stack_profile *profile, const struct sample_type *types, size_t count,
                      size_t main_type)
{
    profile->types = types;
    profile->type_count = count;
    profile->main_type = main_type;
}

/* Its function is the profiling's `name`, which it clears. */
static bool add_frame(struct profiling *profiling, uint32_t caller, const char *file, uint64_t line)
{
    struct stack_profile *profile = &profiling->profile;
    struct error *error = profiling->answer->error;
    struct profile_frame frame = {.caller = caller, .line = (uint32_t)line};
    const char *name = text_string(&profiling->name);
    bool added =
        text_check(&profiling->name, error) &&
        names_intern(&profile->names, *name ? name : "(unknown)", &frame.function, error) &&
        names_intern(&profile->names, file, &frame.file, error) &&
        array_push(&profile->frames, error, frame);
    text_clear(&profiling->name);
    return added;
}

static bool profile_holders(struct profiling *profiling)
{
    struct answer *answer = profiling->answer;
    struct snapshot *snapshot = answer->snapshot;
    struct holder_limits limits = {USUAL_HOLDERS,
                                   tree_reachable(&snapshot->tree).bytes / SMALLEST_HOLDER_DIVISOR};
    if (answer->request->limit_given)
        limits = (struct holder_limits){.most_nodes = answer->request->limit};
    SCOPED(holder_tree_free) struct holder_tree holders = {0};
    if (!holder_tree_build(&holders, &snapshot->interpreter, &snapshot->tree, limits,
                           answer->work->threads, answer->error))
        return false;
    set_types(&profiling->profile, MEMORY_TYPES + INUSE_OBJECTS, 2, 1);
    for (uint32_t i = 0; i < holders.nodes.count; i++) {
        const struct holder_node *node = &holders.nodes.at[i];
        add_holder_label(&holders, node, &profiling->name);
        /* Viewers add a root of their own. */
        if (!add_frame(profiling, node->parent ? node->parent : NONE, "", 0) ||
            ((node->own.count || node->own.bytes) &&
             !array_push(&profiling->profile.samples, answer->error,
                         (struct profile_sample){i, .values = {node->own.count, node->own.bytes}})))
            return false;
    }
    return true;
}

static bool add_stack(struct profiling *profiling, hf_stack number)
{
    const json_t *stack = name_stack(&profiling->opened.namer, number, profiling->answer->error);
    uint32_t caller = NONE;
    for (size_t depth = MAX(json_array_size(stack), 1); stack && depth-- > 0;) {
        const json_t *frame = json_array_get(stack, depth);
        text_add(&profiling->name, string_at(frame, "function"));
        if (!add_frame(profiling, caller, string_at(frame, "file"), number_at(frame, "line")))
            return false;
        caller = (uint32_t)profiling->profile.frames.count - 1;
    }
    return stack;
}

/* Rounds the running total and not each estimate, so that the errors do not add up. */
static uint64_t next_whole(double *total, double estimate)
{
    uint64_t before = (uint64_t)MIN(*total + 0.5, 0x1p62);
    *total += estimate;
    return (uint64_t)MIN(*total + 0.5, 0x1p62) - before;
}

static bool profile_allocations(struct profiling *profiling, size_t main_type)
{
    struct answer *answer = profiling->answer;
    struct stack_profile *profile = &profiling->profile;
    const struct recorded *recorded = &profiling->opened.recorded;
    SCOPED(survival_free) struct survival survival = {0};
    if (!read_survival(answer, &profiling->opened, &survival))
        return false;
    set_types(profile, MEMORY_TYPES, COUNT_OF(MEMORY_TYPES), main_type);
    profile->duration = survival.duration;
    double totals[COUNT_OF(MEMORY_TYPES)] = {0};
    for (size_t i = 0; i < survival.rows.count; i++) {
        const struct survivors *row = &survival.rows.at[i];
        const double estimates[] = {row->allocated_objects, row->allocated_bytes, row->live_objects,
                                    row->live_bytes};
        struct profile_sample sample = {0};
        for (size_t type = 0; type < COUNT_OF(estimates); type++)
            sample.values[type] = next_whole(&totals[type], estimates[type]);
        if (!add_stack(profiling, row->stack) ||
            !names_intern(&profile->names, defined_name(&recorded->definitions, row->class_name),
                          &sample.class_name, answer->error))
            return false;
        sample.frame = (uint32_t)profile->frames.count - 1;
        if (!array_push(&profile->samples, answer->error, sample))
            return false;
    }
    return true;
}

static bool take_call(void *context, struct trace_notice *notice, struct error *error)
{
    return !(notice->kind & HF_CALLS) || profile_take(context, notice, error);
}

/* A node's time is what its children do not have, which includes calls too deep for the tree. */
static bool profile_time(struct profiling *profiling)
{
    struct answer *answer = profiling->answer;
    struct stack_profile *profile = &profiling->profile;
    const struct recorded *recorded = &profiling->opened.recorded;
    SCOPED(symbol_filter_free) struct symbol_filter all = {.definitions = &recorded->definitions};
    SCOPED(trace_free) struct trace trace = {recorded, .visit = take_call};
    SCOPED(profile_free) struct profile calls = {&trace, .filter = &all};
    trace.context = &calls;
    if (!check_has_trace(answer, &profiling->opened) || !trace_read(&trace, answer->error))
        return false;
    set_types(profile, TIME_TYPES, COUNT_OF(TIME_TYPES), 1);
    profile->duration = trace.last_time - trace.first_time;
    for (uint32_t i = 0; i < calls.nodes.count; i++) {
        const struct call_node *node = &calls.nodes.at[i];
        add_symbol_name(&profiling->name, &recorded->definitions, node->totals.method);
        if (!add_frame(profiling, node->parent, "", 0) ||
            !array_push(
                &profile->samples, answer->error,
                (struct profile_sample){i, .values = {node->totals.calls, node->totals.total}}))
            return false;
        if (node->parent != NONE) {
            uint64_t *callers_time = &profile->samples.at[node->parent].values[1];
            *callers_time -= MIN(*callers_time, node->totals.total);
        }
    }
    return calls.nodes.count ||
           answer_warn(answer, "the trace has no calls, so the profile is empty");
}

static bool choose_measure(struct profiling *profiling, enum measure *measure)
{
    struct answer *answer = profiling->answer;
    const struct recorded *recorded = &profiling->opened.recorded;
    *measure = export_options(answer->request)->measure;
    if (*measure == MEASURE_RETAINED || (!*measure && !answer->recording)) {
        *measure = MEASURE_RETAINED;
        return answer_require(answer, NEEDS_HEAP);
    }
    if (!open_recording(answer, &profiling->opened))
        return false;
    if (*measure)
        return true;
    bool has_samples = recorded_kind(recorded, ALLOCATION_EVENT) != UINT64_MAX;
    bool has_trace = recording_has_trace(recorded);
    bool has_heap = answer->snapshot;
    *measure = has_samples ? MEASURE_LIVE : has_trace ? MEASURE_TIME : MEASURE_RETAINED;
    if (!has_samples && !has_trace && !has_heap)
        return fail(answer->error, "%s: the recording has no snapshot, allocations or trace",
                    answer->file->source.name);
    return (!has_samples || !has_trace ||
            answer_warn(answer, "the recording also has a trace; for that, add --measure time")) &&
           (!has_heap || *measure == MEASURE_RETAINED ||
            answer_warn(answer,
                        "the recording also has a snapshot; for that, add --measure retained"));
}

static bool export_profile(struct answer *answer, FILE *out, profile_writer *write)
{
    SCOPED(profiling_free) struct profiling profiling = {.answer = answer};
    struct timespec written = answer->file->source.opened.st_mtim;
    profiling.profile.time = (uint64_t)written.tv_sec * 1000000000 + (uint64_t)written.tv_nsec;
    enum measure measure = MEASURE_ANY;
    if (!choose_measure(&profiling, &measure))
        return false;
    if (measure != MEASURE_RETAINED && answer->request->limit_given)
        return fail_usage(answer->error, "--limit is for a heap's holders; stacks are all written");
    bool made =
        measure == MEASURE_RETAINED ? profile_holders(&profiling)
        : measure == MEASURE_TIME
            ? profile_time(&profiling)
            : profile_allocations(&profiling, measure == MEASURE_LIVE ? INUSE_SPACE : ALLOC_SPACE);
    return made && write(&profiling.profile, out, answer->error);
}

bool export_pprof(struct answer *answer, FILE *out)
{
    return export_profile(answer, out, write_pprof);
}

bool export_folded(struct answer *answer, FILE *out)
{
    return export_profile(answer, out, write_folded);
}

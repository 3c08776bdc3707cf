/* The C code that was running when OCaml collected: the program's stubs, and above them the
 * runtime's functions that they called. */
#include "views/recording/roots/parts.h"
#include "views/stacks.h"

#include <string.h>

#define MOST_SUSPECTS 3

/* Libraries name their stubs caml_ too, so these are the runtime's ways to a collection. */
static const char *const RUNTIME_PREFIXES[] = {
    "caml_alloc",       "caml_array_",     "caml_callback", "caml_check_urgent", "caml_copy_",
    "caml_create_",     "caml_domain_",    "caml_empty_",   "caml_enter_",       "caml_ephe_",
    "caml_floatarray_", "caml_format_",    "caml_garbage_", "caml_gc_",          "caml_input_",
    "caml_int32_",      "caml_int64_",     "caml_leave_",   "caml_make_",        "caml_minor_",
    "caml_ml_",         "caml_nativeint_", "caml_obj_",     "caml_output_",      "caml_process_",
    "caml_raise",       "caml_sys_",       "caml_uniform_", "caml_weak_",
};

static bool is_runtimes(struct flight *flight, const struct scanned_frame *frame)
{
    const char *function = string_at(named_frame(flight, frame), "function");
    for (size_t i = 0; i < COUNT_OF(RUNTIME_PREFIXES); i++)
        if (starts_with(function, RUNTIME_PREFIXES[i]))
            return true;
    return false;
}

/* OCaml code that has no debugging information has no method, but its symbols begin camlModule. */
static bool is_in_c(struct flight *flight, const struct scanned_frame *frame)
{
    if (frame->site.method || !frame->pc)
        return false;
    const char *function = string_at(named_frame(flight, frame), "function");
    return !starts_with(function, "caml") || starts_with(function, "caml_");
}

/* Of a stack whose innermost frame is `top`: the end of the runtime's frames, and of all in C. */
struct c_run {
    uint32_t runtime_end;
    uint32_t end;
};

static struct c_run c_run_from(struct flight *flight, uint32_t top)
{
    const struct scans *scans = &flight->scans;
    struct c_run run = {top, top};
    while (run.end < scans->frames.count && scans->frames.at[run.end].depth == run.end - top &&
           is_in_c(flight, &scans->frames.at[run.end]))
        if (is_runtimes(flight, &scans->frames.at[run.end++]))
            run.runtime_end = run.end;
    return run;
}

bool is_collectors_own(struct flight *flight, uint32_t frame)
{
    const struct scans *scans = &flight->scans;
    uint32_t depth = scans->frames.at[frame].depth;
    size_t root = FIRST_ROW(scans->roots, struct scanned_root, frame, frame);
    return depth <= frame && (root == scans->roots.count || scans->roots.at[root].frame != frame) &&
           frame < c_run_from(flight, frame - depth).runtime_end;
}

static bool is_listed(const json_t *list, const json_t *named)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_object_get(json_array_get(list, i), "function"),
                       json_object_get(named, "function")))
            return true;
    return false;
}

/* If a stub had the pointer when an earlier collection began, nothing fixed its copy. */
bool add_suspects(struct flight *flight, json_t *row, const struct scanned_root *invalid)
{
    struct answer *answer = flight->answer;
    const struct scans *scans = &flight->scans;
    const struct scanned_frame *own = &scans->frames.at[invalid->frame];
    json_t *list = answer_new_list(answer, row, "suspects");
    for (uint32_t top = invalid->frame; list && top-- && json_array_size(list) < MOST_SUSPECTS;) {
        const struct scanned_frame *frame = &scans->frames.at[top];
        if (frame->depth || frame->thread != own->thread || frame->collection == own->collection)
            continue;
        struct c_run run = c_run_from(flight, top);
        if (run.runtime_end == top || run.runtime_end == run.end)
            continue;
        const json_t *named = named_frame(flight, &scans->frames.at[run.runtime_end]);
        if (is_listed(list, named))
            continue;
        json_t *suspect = answer_new_row(answer, list);
        uint64_t number = scans->collections.at[frame->collection].number;
        if (!suspect || !named || !describe_place(answer, suspect, named) ||
            !answer_set(answer, suspect, "collection", json_integer((json_int_t)number)))
            return false;
    }
    return list;
}

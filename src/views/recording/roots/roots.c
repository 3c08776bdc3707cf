#include "views/recording/roots/parts.h"
#include "views/stacks.h"

#include <inttypes.h>
#include <string.h>

static void flight_free(struct flight *flight)
{
    scans_free(&flight->scans);
    close_recording(&flight->opened);
}

static const struct definitions *definitions_of(const struct flight *flight)
{
    return &flight->opened.recorded.definitions;
}

static json_t *pack_name(const struct flight *flight, hf_name name)
{
    const char *text = defined_name(definitions_of(flight), name);
    return *text ? json_string(text) : NULL;
}

static json_t *pack_thread_name(const struct flight *flight, hf_name name)
{
    return *defined_thread_name(definitions_of(flight), name) ? pack_name(flight, name) : NULL;
}

static json_t *pack_time(const struct flight *flight, uint64_t ticks)
{
    return ticks ? json_integer((json_int_t)nanoseconds_at(definitions_of(flight), ticks)) : NULL;
}

json_t *pack_address(uint64_t address)
{
    return address ? json_sprintf("0x%" PRIx64, address) : NULL;
}

const json_t *named_frame(struct flight *flight, const struct scanned_frame *frame)
{
    return name_frame(&flight->opened.namer, &frame->site, frame->pc, flight->answer->error);
}

bool is_frame_wanted(struct flight *flight, const struct scanned_frame *frame)
{
    const struct request *request = flight->answer->request;
    const char *thread = roots_options(request)->thread_pattern;
    char id[24];
    snprintf(id, sizeof id, "%" PRId64, frame->thread);
    return (!thread || strcmp(thread, id) == 0 ||
            glob_matches(thread, defined_name(definitions_of(flight), frame->thread_name))) &&
           (!roots_options(request)->function_pattern ||
            name_is_like(roots_options(request)->function_pattern,
                         string_at(named_frame(flight, frame), "function")));
}

/* Where it is in its frame, and its values. */
static bool describe_scanned(struct flight *flight, json_t *row, const struct scanned_root *root)
{
    bool is_register = root->storage == HF_IN_REGISTER;
    const char *key = is_register ? "register" : root->storage == HF_IN_LOCAL ? "slot" : "offset";
    return row &&
           answer_merge(
               flight->answer, row,
               json_pack(
                   "{so? so? so* so* so* so* so* so* so*}", key,
                   is_register ? pack_name(flight, (hf_name)root->place)
                               : json_integer(root->place),
                   "value", pack_address(root->value), "new_value", pack_address(root->new_value),
                   "base", pack_address(root->base), "new_base",
                   root->base && root->new_value ? pack_address(object_after(root)) : NULL,
                   "object_moved_to", pack_address(root->missed), "reason",
                   pack_name(flight, root->invalid), "variable", pack_name(flight, root->variable),
                   "class", pack_name(flight, root->class_name)));
}

bool describe_scanned_in_full(struct flight *flight, json_t *row, const struct scanned_root *root)
{
    const struct scanned_frame *frame = &flight->scans.frames.at[root->frame];
    const struct scanned_collection *collection = &flight->scans.collections.at[frame->collection];
    const json_t *named = named_frame(flight, frame);
    return row && named && describe_place(flight->answer, row, named) &&
           answer_merge(flight->answer, row,
                        json_pack("{sI so? so? sI sI}", "collection",
                                  (json_int_t)collection->number, "kind",
                                  pack_name(flight, collection->kind), "thread",
                                  pack_thread_name(flight, frame->thread_name), "thread_id",
                                  (json_int_t)frame->thread, "depth", (json_int_t)frame->depth)) &&
           describe_scanned(flight, row, root);
}

/* A check and the collection that follows it find the same root. */
static bool is_repeat(const struct scans *scans, const struct scanned_root *root,
                      const struct scanned_root *before)
{
    return before && before->value == root->value && before->place == root->place &&
           collection_of(scans, before) + 1 == collection_of(scans, root) &&
           scans->collections.at[collection_of(scans, before)].number ==
               scans->collections.at[collection_of(scans, root)].number;
}

static bool add_faults(struct flight *flight)
{
    struct answer *answer = flight->answer;
    const struct scans *scans = &flight->scans;
    json_t *invalid = answer_new_list(answer, answer->result, "invalid");
    json_t *unfixed = answer_new_list(answer, answer->result, "unfixed");
    const struct scanned_root *before = NULL;
    for (size_t i = 0; invalid && unfixed && i < scans->roots.count; i++) {
        const struct scanned_root *root = &scans->roots.at[i];
        if (!(root->invalid || root->missed) || is_repeat(scans, root, before))
            continue;
        before = root;
        if (!is_frame_wanted(flight, &scans->frames.at[root->frame])) {
            const char *list = root->invalid ? "invalid" : "unfixed";
            if (!answer_omit(answer, answer->result, list, omitted_from(answer->result, list) + 1))
                return false;
            continue;
        }
        json_t *row = answer_new_row(answer, root->invalid ? invalid : unfixed);
        if (!describe_scanned_in_full(flight, row, root) ||
            (root->invalid && json_array_size(invalid) == 1 && !add_suspects(flight, row, root)))
            return false;
    }
    return invalid && unfixed;
}

static bool describe_frame(struct flight *flight, json_t *row, uint32_t index)
{
    static const char *const LISTS[] = {"slots", "registers", "invalid_slots", "invalid_registers"};
    struct answer *answer = flight->answer;
    const struct scans *scans = &flight->scans;
    const struct scanned_frame *frame = &scans->frames.at[index];
    const json_t *named = named_frame(flight, frame);
    if (!row || !named || !describe_place(answer, row, named) ||
        !answer_merge(answer, row,
                      json_pack("{sI so? so* so? so? so? sO*}", "depth", (json_int_t)frame->depth,
                                "time_ns", pack_time(flight, frame->ticks), "fixing_time_ns",
                                pack_time(flight, frame->fixing_ticks), "start",
                                frame->start ? pack_address(frame->start)
                                             : json_incref(json_object_get(named, "start")),
                                "pc", pack_address(frame->pc), "return_address",
                                pack_address(frame->return_address), "location",
                                json_object_get(named, "location"))))
        return false;
    for (size_t i = 0; i < COUNT_OF(LISTS); i++)
        if (!answer_new_list(answer, row, LISTS[i]))
            return false;
    for (size_t i = FIRST_ROW(scans->roots, struct scanned_root, frame, index);
         i < scans->roots.count && scans->roots.at[i].frame == index; i++) {
        const struct scanned_root *root = &scans->roots.at[i];
        json_t *list = json_object_get(
            row, LISTS[(root->storage == HF_IN_REGISTER) + (root->invalid ? 2 : 0)]);
        if (!describe_scanned(flight, answer_new_row(answer, list), root))
            return false;
    }
    return true;
}

static bool add_threads(struct flight *flight, json_t *row, uint32_t collection)
{
    struct answer *answer = flight->answer;
    const struct scans *scans = &flight->scans;
    json_t *threads = answer_new_list(answer, row, "threads");
    json_t *thread = NULL;
    for (size_t i = FIRST_ROW(scans->frames, struct scanned_frame, collection, collection);
         threads && i < scans->frames.count && scans->frames.at[i].collection == collection; i++) {
        const struct scanned_frame *frame = &scans->frames.at[i];
        if (!is_frame_wanted(flight, frame))
            continue;
        if ((!thread || change_at(thread, "thread_id") != frame->thread) &&
            !answer_add_row(
                answer, threads,
                thread = json_pack("{sI so? s[]}", "thread_id", (json_int_t)frame->thread, "name",
                                   pack_thread_name(flight, frame->thread_name), "frames")))
            return false;
        json_t *frames = json_object_get(thread, "frames");
        bool left_out = json_array_size(frames) == answer->request->limit ||
                        (answer->request->limit != UINT64_MAX &&
                         !roots_options(answer->request)->function_pattern &&
                         is_collectors_own(flight, (uint32_t)i));
        if (left_out ? !answer_omit(answer, thread, "frames", omitted_from(thread, "frames") + 1)
                     : !describe_frame(flight, answer_new_row(answer, frames), (uint32_t)i))
            return false;
    }
    return threads;
}

static bool add_collections(struct flight *flight)
{
    struct answer *answer = flight->answer;
    json_t *list = answer_new_list(answer, answer->result, "collections");
    for (size_t i = flight->scans.collections.count; list && i--;) {
        const struct scanned_collection *collection = &flight->scans.collections.at[i];
        if (!collection->is_in_ring)
            continue;
        json_t *row = json_pack("{sI so? so? sb sb sI}", "number", (json_int_t)collection->number,
                                "kind", pack_name(flight, collection->kind), "time_ns",
                                pack_time(flight, collection->ticks), "afterwards",
                                collection->is_afterwards, "finished", !collection->is_unfinished,
                                "dropped", (json_int_t)collection->dropped);
        if (!answer_add_row(answer, list, row) || !add_threads(flight, row, (uint32_t)i))
            return false;
    }
    return list;
}

static bool warn_if_none_wanted(struct flight *flight)
{
    const struct scans *scans = &flight->scans;
    for (size_t i = 0; i < scans->frames.count; i++)
        if (is_frame_wanted(flight, &scans->frames.at[i]))
            return true;
    return !scans->frames.count ||
           answer_warn(flight->answer, "no recorded frame matches --thread and --function");
}

static bool build(struct answer *answer)
{
    SCOPED(flight_free)
    struct flight flight = {answer, .opened.symbols = roots_options(answer->request)->symbols};
    const struct recorded *recorded = flight.scans.recorded = &flight.opened.recorded;
    if (!open_recording(answer, &flight.opened) || !scans_read(&flight.scans, answer->error))
        return false;
    if (recorded_kind(recorded, ((const char *[])HFR_SCAN_EVENTS)[HFR_SCAN_BEGIN]) == UINT64_MAX &&
        strcmp(text_string(&recorded->recording.process.language), "ocaml") != 0)
        return fail(answer->error,
                    "%s: the recording has no roots; make one of an OCaml program or a JVM with "
                    "holdfast record --roots",
                    answer->file->source.name);
    return (roots_options(answer->request)->followed
                ? add_story(&flight)
                : add_faults(&flight) && add_collections(&flight)) &&
           warn_if_none_wanted(&flight) && warn_of_missing_modules(answer, &flight.opened);
}

static const struct option_spec OPTIONS[] = {
    {"follow", "ADDRESS", "tell the story of the object that was here",
     AS_PARSED(struct roots_options, followed, parse_address), .without = "limit"},
    {"thread", "PATTERN", "only the threads with this name or id",
     AS_TEXT(struct roots_options, thread_pattern)},
    {"function", "PATTERN", "only the frames of the functions that match",
     AS_TEXT(struct roots_options, function_pattern)},
    SYMBOLS_OPTION(struct roots_options),
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hfr",
    "see any invalid roots, and then the last collections",
    "app.hfr --follow 0x7f3a10",
    "who held one object, and where it moved",
    "app.hfr --thread main --function 'Shop.*' --limit 0",
    "every frame of some functions",
    NULL,
};

const struct view ROOTS_VIEW = {
    .name = "roots",
    .summary = "what the last collections saw in each frame",
    .description =
        "Reads what holdfast record --roots kept, even after a crash. It begins with roots that "
        "pointed at no object, or were left behind when their object moved. Then it lists the "
        "collections, newest first. --limit counts each thread's frames, and --limit 0 adds the "
        "collector's own.",
    .examples = EXAMPLES,
    .needs = NEEDS_EVENTS,
    OWN_OPTIONS(OPTIONS, struct roots_options, 0),
    .default_limit = 6,
    .gives_all_rows = true,
    .build = build,
    .print = print_roots,
};

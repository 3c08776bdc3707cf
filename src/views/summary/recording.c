/* This is read from the file each time: a store to an open chunk does not change the file's times,
 * so an index could be behind. */
#include "views/summary/recording.h"

#include "base/quantity.h"
#include "formats/recording/definitions.h"
#include "formats/recording/events.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define NANOSECONDS 1000000000
#define KINDS_IN_TEXT 12

static const char *const STATES[] = {[HFR_RECORDING] = "unfinished",
                                     [HFR_FINISHED] = "finished",
                                     [HFR_FAILED] = "failed",
                                     [HFR_AT_LIMIT] = "at-limit"};

static json_t *pack_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static bool add_process(struct answer *answer, json_t *row, const struct recording *recording)
{
    const struct recorded_process *process = &recording->process;
    const struct hfr_status *status = &recording->status;
    char started[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)(process->start_since_1970 / NANOSECONDS)}, &parts))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return answer_merge(
        answer, row,
        json_pack("{so so sb ss ss ss ss* sb so so so so}", "pid", pack_count(process->pid),
                  "parent", pack_count(process->parent), "forked", process->forked, "command",
                  text_string(&process->command), "started", started, "state",
                  status->state < COUNT_OF(STATES) ? STATES[status->state] : "unknown", "error",
                  status->state == HFR_FAILED ? strerror((int)status->error_number) : NULL, "cut",
                  recording->cut, "lost_events", pack_count(recording_lost_events(recording)),
                  "lost_definitions", pack_count(status->lost_definitions), "missing_blocks",
                  pack_count(recording->missing_blocks), "unknown_chunks",
                  pack_count(recording->unknown_chunks)));
}

static bool add_definitions(struct answer *answer, json_t *row,
                            const struct definitions *definitions)
{
    const struct recording *recording = definitions->recording;
    json_t *snapshots = answer_new_list(answer, row, "snapshots");
    json_t *threads = snapshots ? answer_new_list(answer, row, "threads") : NULL;
    json_t *modules = threads ? answer_new_list(answer, row, "modules") : NULL;
    bool added = modules;
    for (size_t i = 0; added && i < recording->snapshots.count; i++) {
        const struct stored_snapshot *snapshot = &recording->snapshots.at[i];
        added = answer_add_row(answer, snapshots,
                               json_pack("{so sb}", "time_ns",
                                         pack_count(nanoseconds_at(definitions, snapshot->ticks)),
                                         "whole", snapshot->whole));
    }
    for (size_t i = 0; added && i < definitions->threads.count; i++) {
        const struct recorded_thread *thread = &definitions->threads.at[i];
        added = answer_add_row(answer, threads,
                               json_pack("{so ss}", "thread_id", pack_count(thread->system_id),
                                         "name", defined_name(definitions, thread->name)));
    }
    for (size_t i = 0; added && i < definitions->modules.count; i++) {
        const struct recorded_module *module = &definitions->modules.at[i];
        added = answer_add_row(answer, modules,
                               json_pack("{ss ss}", "path",
                                         names_get(&definitions->texts, module->path), "build_id",
                                         names_get(&definitions->texts, module->build_id)));
    }
    return added &&
           answer_merge(answer, row,
                        json_pack("{so so so}", "names", pack_count(definitions->name_count),
                                  "methods", pack_count(definitions->methods.count), "stacks",
                                  pack_count(definitions->stacks.count)));
}

static bool add_events(struct answer *answer, json_t *row, const struct definitions *definitions)
{
    size_t undefined = definitions->kinds.count;
    SCOPED_ARRAY u64_array counts = {0};
    SCOPED(event_reader_free) struct event_reader reader = {0};
    if (!array_resize(&counts, undefined + 1, answer->error) ||
        !event_reader_init(&reader, definitions->recording, answer->error))
        return false;
    struct event event = {0};
    uint64_t total = 0;
    for (; event_reader_next(&reader, &event); total++) {
        const struct recorded_kind *kind = defined_kind(definitions, event.kind);
        counts.at[kind ? (size_t)(kind - definitions->kinds.at) : undefined]++;
    }
    json_t *kinds = reader.failed ? NULL : answer_new_list(answer, row, "event_kinds");
    for (size_t i = 0; kinds && i < counts.count; i++) {
        const char *name =
            i == undefined ? "(unknown)" : defined_name(definitions, definitions->kinds.at[i].name);
        if (counts.at[i] &&
            !answer_add_row(answer, kinds,
                            json_pack("{ss so}", "name", name, "count", pack_count(counts.at[i]))))
            return false;
    }
    return kinds && answer_merge(answer, row,
                                 json_pack("{so so}", "events", pack_count(total), "last_event_ns",
                                           pack_count(nanoseconds_at(definitions, event.ticks))));
}

bool add_recording_summary(struct answer *answer)
{
    if (!answer->recording)
        return true;
    const struct recording *recording = &answer->recording->outline;
    SCOPED(definitions_free) struct definitions definitions = {0};
    json_t *row = json_object();
    return answer_set(answer, answer->result, "recording", row) &&
           definitions_read(&definitions, recording, answer->error) &&
           add_process(answer, row, recording) && add_events(answer, row, &definitions) &&
           add_definitions(answer, row, &definitions);
}

/* Adds to a list of things, unless there are none. */
static void add_count(struct text *text, uint64_t count, const char *thing)
{
    if (count)
        text_printf(text, "%s%s %s%s", text->chars.count ? ", " : "", readable_count(count).text,
                    thing, plural(count));
}

static size_t size_at(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static void compose_process(const json_t *recording, struct text *text)
{
    text_printf(text, "%" PRIu64, number_at(recording, "pid"));
    if (number_at(recording, "parent"))
        text_printf(text, ", %s %" PRIu64,
                    json_is_true(json_object_get(recording, "forked")) ? "forked from" : "child of",
                    number_at(recording, "parent"));
    text_printf(text, ": %s", string_at(recording, "command"));
}

static void compose_state(const json_t *recording, struct text *text)
{
    const char *state = string_at(recording, "state");
    text_printf(text, "%s, and ", string_at(recording, "started"));
    if (strcmp(state, STATES[HFR_RECORDING]) == 0)
        text_add(text, "not finished: the process is running, or ended without saying so");
    else if (strcmp(state, STATES[HFR_FAILED]) == 0)
        text_printf(text, "stopped early: %s", string_at(recording, "error"));
    else if (strcmp(state, STATES[HFR_AT_LIMIT]) == 0)
        text_add(text, "stopped early at its size limit");
    else
        text_add(text, strcmp(state, STATES[HFR_FINISHED]) == 0 ? "finished" : "stopped");
}

static void compose_events(const json_t *recording, struct text *text)
{
    const json_t *kinds = json_object_get(recording, "event_kinds");
    for (size_t i = 0; i < MIN(json_array_size(kinds), KINDS_IN_TEXT); i++)
        text_printf(text, "%s%s %s", i ? ", " : "",
                    readable_count(number_at(json_array_get(kinds, i), "count")).text,
                    string_at(json_array_get(kinds, i), "name"));
    if (json_array_size(kinds) > KINDS_IN_TEXT)
        add_count(text, json_array_size(kinds) - KINDS_IN_TEXT, "more kind");
    if (text->chars.count)
        text_printf(text, ", in %.3f s",
                    (double)number_at(recording, "last_event_ns") / NANOSECONDS);
}

static void compose_contents(const json_t *recording, struct text *text)
{
    if (!size_at(recording, "snapshots"))
        text_add(text, "no heap snapshot");
    add_count(text, size_at(recording, "snapshots"), "heap snapshot");
    add_count(text, number_at(recording, "events"), "event");
    add_count(text, size_at(recording, "threads"), "thread");
    add_count(text, number_at(recording, "names"), "name");
    add_count(text, number_at(recording, "methods"), "method");
    add_count(text, number_at(recording, "stacks"), "stack");
    add_count(text, size_at(recording, "modules"), "module");
    add_count(text, number_at(recording, "unknown_chunks"), "unknown chunk");
}

static void compose_losses(const json_t *recording, struct text *text)
{
    add_count(text, number_at(recording, "lost_events"), "event");
    add_count(text, number_at(recording, "missing_blocks"), "more event block");
    add_count(text, number_at(recording, "lost_definitions"), "definition");
}

void print_recording_summary(struct page *page, const json_t *recording,
                             void (*print_field)(struct page *, const char *, const char *))
{
    static const struct {
        const char *title;
        void (*compose)(const json_t *recording, struct text *text);
    } LINES[] = {{"Process", compose_process},
                 {"Started", compose_state},
                 {"Holds", compose_contents},
                 {"Events", compose_events},
                 {"Lost", compose_losses}};
    for (size_t i = 0; recording && i < COUNT_OF(LINES); i++) {
        SCOPED_TEXT struct text line = {0};
        LINES[i].compose(recording, &line);
        print_field(page, LINES[i].title, text_string(&line));
        page->failed |= line.failed;
    }
}

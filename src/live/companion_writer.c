#include "live/companion_writer.h"

#include "base/descriptor.h"
#include "common/event_names.h"
#include "events/ledger.h"
#include "events/stack_names.h"
#include "formats/hprof/companion_builder.h"

#include <fcntl.h>
#include <string.h>

struct writer {
    const struct jvm_process *process;
    struct companion_totals *totals;
    struct error *error;
    struct companion_builder file;

    /* The JVM's own recording, if it has one that can be read. */
    struct short_path its_path;
    struct short_path its_root;
    struct source source;
    struct recorded recorded;
    struct stack_namer namer;
    struct map stacks; /* its numbers to ours */
};

static void writer_free(struct writer *writer)
{
    companion_builder_free(&writer->file);
    stack_namer_free(&writer->namer);
    recorded_free(&writer->recorded);
    source_close(&writer->source);
    map_free(&writer->stacks);
}

static const char *member(const json_t *frame, const char *key)
{
    return json_string_value(json_object_get(frame, key));
}

static struct hf_site site_of(struct writer *writer, const json_t *frame)
{
    const char *class_name = member(frame, "class");
    const json_t *location = json_object_get(frame, "location");
    bool managed = json_is_true(json_object_get(frame, "managed"));
    struct hf_site site = {.line = (int32_t)json_integer_value(json_object_get(frame, "line")),
                           .location = !managed   ? NATIVE_LOCATION
                                       : location ? json_integer_value(location)
                                                  : HF_UNKNOWN};
    site.line = site.line ? site.line : HF_UNKNOWN;
    companion_check(
        &writer->file,
        hf_intern_method(writer->file.out, managed ? class_name : member(frame, "module"),
                         member(frame, "function") + (class_name ? strlen(class_name) + 1 : 0),
                         member(frame, "file"), &site.method));
    return site;
}

static hf_stack translate_stack(struct writer *writer, hf_stack theirs)
{
    hf_stack ours = map_get(&writer->stacks, theirs);
    if (ours != NONE)
        return ours;
    const json_t *frames = name_stack(&writer->namer, theirs, writer->error);
    struct hf_site sites[HF_MOST_SITES];
    size_t count = MIN(json_array_size(frames), HF_MOST_SITES);
    for (size_t i = 0; i < count; i++)
        sites[i] = site_of(writer, json_array_get(frames, i));
    companion_check(&writer->file, hf_intern_stack(writer->file.out, NULL, 0, sites, count, &ours));
    companion_check(&writer->file, frames && map_put(&writer->stacks, theirs, ours, writer->error)
                                       ? HF_OK
                                       : HF_NO_MEMORY);
    return ours;
}

/* Only a reference that was held from before the dump until after it is surely the dump's. */
struct replay {
    struct ledger ledger;
    uint64_t mark_event;
    uint64_t marks[2];
    uint64_t ticks_before;
    bool done;
};

static void replay_free(struct replay *replay)
{
    ledger_free(&replay->ledger);
}

static bool replay_event(void *context, struct event *event, struct error *error)
{
    struct replay *replay = context;
    if (event->kind != replay->mark_event)
        return replay->done || ledger_take(&replay->ledger, event, error);
    uint64_t number = body_number(&event->values);
    replay->ticks_before = number == replay->marks[0] ? event->ticks : replay->ticks_before;
    replay->done |= number == replay->marks[1];
    return true;
}

static bool add_globals(struct writer *writer, const struct message *message, struct error *error)
{
    static const struct hf_column COLUMNS[] = {
        {"handle", HF_AS_UNSIGNED}, {"stack", HF_AS_STACK}, {"object", HF_AS_OBJECT}};
    SCOPED(replay_free)
    struct replay replay = {
        .mark_event = recorded_kind(&writer->recorded, MARK_EVENT),
        .marks = {(uint64_t)message_number(message, 2), (uint64_t)message_number(message, 3)}};
    ledger_use(&replay.ledger, &writer->recorded);
    if (!recorded_visit(&writer->recorded, replay_event, &replay, error))
        return false;
    if (!replay.done)
        return fail(error, "it has stopped early");
    writer->namer.expects_native = true;
    for (size_t i = 0; i < replay.ledger.holds.count; i++) {
        const struct hold *hold = &replay.ledger.holds.at[i];
        if (hold->account == NONE || hold->ticks >= replay.ticks_before)
            continue;
        const struct account *account = &replay.ledger.accounts.at[hold->account];
        if (strcmp(defined_name(&writer->recorded.definitions, account->kind), "global") != 0)
            continue;
        const uint64_t values[] = {hold->handle, translate_stack(writer, account->stack),
                                   hold->object};
        companion_add_event(&writer->file, COMPANION_GLOBAL, COLUMNS, values, COUNT_OF(values));
        writer->totals->counts.globals++;
    }
    writer->namer.expects_native = false;
    return true;
}

/* Adds to what the user is told that the snapshot lacks. */
static void add_gap(struct writer *writer, const char *lead, const char *rest)
{
    struct error earlier = writer->totals->missing;
    error_set(&writer->totals->missing, false, "%.500s%s%s%.400s", earlier.message,
              *earlier.message ? "; it " : "the snapshot ", lead, rest);
}

static void take_recording(struct writer *writer, const struct message *message)
{
    struct error trouble = {.message = "the file has been moved or deleted"};
    SCOPED_DESCRIPTOR int fd = process_open_path(&writer->process->os, message->words[1], O_PATH);
    writer->its_path = path_through(fd, NULL);
    writer->its_root = path_through(writer->process->os.root, NULL);
    if (fd >= 0 && !writer->source.name &&
        source_open(&writer->source, writer->its_path.text, &trouble) &&
        recorded_open(&writer->recorded, &writer->source, &trouble)) {
        writer->namer =
            (struct stack_namer){&writer->recorded.definitions, .folder = writer->its_root.text};
        if (add_globals(writer, message, &trouble))
            return;
    }
    SCOPED_TEXT struct text cause = {0};
    text_printf(&cause, "%.200s: %s", message->words[1], trouble.message);
    add_gap(writer, "has no stacks from the recording ", text_string(&cause));
}

static void take_message(struct writer *writer, const struct message *message)
{
    static const struct hf_column SAMPLE[] = {{"stack", HF_AS_STACK}, {"bytes", HF_AS_UNSIGNED}};
    int64_t first = message_number(message, 1);
    if (message_is(message, "local")) {
        companion_add_local(&writer->file, first, (uint64_t)message_number(message, 2),
                            (uint64_t)message_number(message, 3));
    } else if (message_is(message, "place")) {
        companion_set_place(&writer->file, first, (uint64_t)message_number(message, 2),
                            (uint64_t)message_number(message, 3), message->words[4]);
    } else if (message_is(message, "method")) {
        companion_set_method(&writer->file, message->words[1], message->words[2]);
    } else if (message_is(message, "sample") && writer->namer.definitions) {
        const uint64_t values[] = {translate_stack(writer, (hf_stack)first),
                                   (uint64_t)message_number(message, 2)};
        companion_add_event(&writer->file, COMPANION_SAMPLE, SAMPLE, values, COUNT_OF(values));
        writer->totals->counts.samples++;
    } else if (message_is(message, "samples")) {
        companion_add_event(&writer->file, COMPANION_SAMPLES,
                            &(struct hf_column){"handle", HF_AS_UNSIGNED},
                            &(uint64_t){(uint64_t)first}, 1);
    } else if (message_is(message, "recording")) {
        take_recording(writer, message);
    } else if (message_is(message, "paused")) {
        writer->totals->pause = (uint64_t)first;
    } else if (message_is(message, "missing")) {
        add_gap(writer, "has no names of locals: ", message->words[1]);
    } else if (message_is(message, "lacks")) {
        add_gap(writer, "lacks ", message->words[1]);
    }
}

/* As the process was found, before the dump disturbed it. */
static void add_memory(struct writer *writer)
{
    static const struct hf_column COLUMNS[] = {
        {"resident", HF_AS_UNSIGNED}, {"anonymous", HF_AS_UNSIGNED}, {"heap", HF_AS_UNSIGNED}};
    const struct jvm_process *process = writer->process;
    const uint64_t values[] = {process->os.resident_bytes, process->os.anonymous_bytes,
                               process->counters.committed[0] + process->counters.committed[1]};
    companion_add_event(&writer->file, COMPANION_MEMORY, COLUMNS, values, COUNT_OF(values));
}

bool companion_write(const struct jvm_process *process, struct channel *const *channels,
                     uint64_t fingerprint, const char *path, struct companion_totals *totals,
                     struct error *error)
{
    SCOPED(writer_free) struct writer writer = {process, totals, .error = error};
    if (!companion_begin(&writer.file, path, fingerprint, error))
        return false;
    add_memory(&writer);
    companion_add_command(&writer.file, text_string(&process->os.command));
    for (; *channels; channels++) {
        for (struct message message;
             channel_receive(*channels, &message) && !message_is(&message, "end");)
            take_message(&writer, &message);
        if ((*channels)->broken)
            return fail(error, "the JVM ended");
    }
    totals->counts.locals = writer.file.local_count;
    totals->counts.named_locals = writer.file.named_count;
    return companion_finish(&writer.file, error);
}

void companion_report(const struct companion_totals *totals, const struct error *trouble,
                      struct snapshot_result *result)
{
    result->counts = totals->counts;
    result->warning = totals->missing;
    if (!result->has_companion)
        error_set(&result->warning, ERROR_FAILED,
                  "the dump is a plain one, without the names of locals: %.800s", trouble->message);
}

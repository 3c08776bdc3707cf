#include "live/companion_writer.h"

#include "base/descriptor.h"
#include "common/event_names.h"
#include "events/ledger.h"
#include "events/stack_names.h"
#include "formats/hprof/companion_layout.h"

#include <fcntl.h>
#include <string.h>

struct writer {
    const struct jvm_process *process;
    struct companion_totals *totals;
    struct error *error;
    hf_recording *out;
    hf_status status; /* the first failure */
    uint64_t local[LOCAL_COLUMNS];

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
    hf_recording_close(writer->out);
    stack_namer_free(&writer->namer);
    recorded_free(&writer->recorded);
    source_close(&writer->source);
    map_free(&writer->stacks);
}

static void check(struct writer *writer, hf_status status)
{
    writer->status = writer->status == HF_OK ? status : writer->status;
}

static void add_event(struct writer *writer, const char *name, const struct hf_column *columns,
                      const uint64_t *values, size_t count)
{
    hf_event event = 0;
    check(writer, hf_intern_event(writer->out, name, columns, count, &event));
    check(writer, hf_record(writer->out, event, values, count));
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
    check(writer,
          hf_intern_method(writer->out, managed ? class_name : member(frame, "module"),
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
    check(writer, hf_intern_stack(writer->out, NULL, 0, sites, count, &ours));
    check(writer,
          frames && map_put(&writer->stacks, theirs, ours, writer->error) ? HF_OK : HF_NO_MEMORY);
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
        add_event(writer, COMPANION_GLOBAL, COLUMNS, values, COUNT_OF(values));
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

static void take_local(struct writer *writer, const struct message *message)
{
    static const struct hf_column COLUMNS[LOCAL_COLUMNS] = {
        {"thread", HF_AS_SIGNED}, {"depth", HF_AS_UNSIGNED}, {"size", HF_AS_UNSIGNED},
        {"method", HF_AS_METHOD}, {"line", HF_AS_UNSIGNED},  {"location", HF_AS_UNSIGNED},
        {"slot", HF_AS_UNSIGNED}, {"variable", HF_AS_NAME}};
    for (size_t i = LOCAL_THREAD; i <= LOCAL_SIZE; i++)
        writer->local[i] = (uint64_t)message_number(message, 1 + i);
    add_event(writer, COMPANION_LOCAL, COLUMNS, writer->local, LOCAL_COLUMNS);
    writer->totals->counts.locals++;
    writer->totals->counts.named_locals += writer->local[LOCAL_VARIABLE] != 0;
}

static void take_message(struct writer *writer, const struct message *message)
{
    static const struct hf_column SAMPLE[] = {{"stack", HF_AS_STACK}, {"bytes", HF_AS_UNSIGNED}};
    int64_t first = message_number(message, 1);
    uint32_t number = 0;
    if (message_is(message, "local")) {
        take_local(writer, message);
    } else if (message_is(message, "place")) {
        check(writer, hf_intern_name(writer->out, message->words[4], &number));
        writer->local[LOCAL_LINE] = (uint64_t)MAX(first, 0);
        writer->local[LOCAL_LOCATION] = (uint64_t)message_number(message, 2);
        writer->local[LOCAL_SLOT] = (uint64_t)message_number(message, 3);
        writer->local[LOCAL_VARIABLE] = number;
    } else if (message_is(message, "method")) {
        check(writer,
              hf_intern_method(writer->out, message->words[1], message->words[2], NULL, &number));
        writer->local[LOCAL_METHOD] = number;
    } else if (message_is(message, "sample") && writer->namer.definitions) {
        const uint64_t values[] = {translate_stack(writer, (hf_stack)first),
                                   (uint64_t)message_number(message, 2)};
        add_event(writer, COMPANION_SAMPLE, SAMPLE, values, COUNT_OF(values));
        writer->totals->counts.samples++;
    } else if (message_is(message, "samples")) {
        add_event(writer, COMPANION_SAMPLES, &(struct hf_column){"handle", HF_AS_UNSIGNED},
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
    add_event(writer, COMPANION_MEMORY, COLUMNS, values, COUNT_OF(values));
}

bool companion_write(const struct jvm_process *process, struct channel *channel,
                     uint64_t fingerprint, const char *path, struct companion_totals *totals,
                     struct error *error)
{
    SCOPED(writer_free) struct writer writer = {process, totals, .error = error};
    struct hf_recording_options options = {sizeof options, path, .language = "java",
                                           .memory_limit = 256 * MIB};
    if (hf_recording_open(&options, &writer.out) != HF_OK)
        return fail(error, "its file cannot be made: %s", strerror(errno));
    add_event(&writer, COMPANION_DUMP, &(struct hf_column){"fingerprint", HF_AS_UNSIGNED},
              &fingerprint, 1);
    add_memory(&writer);
    for (struct message message;
         channel_receive(channel, &message) && !message_is(&message, "end");)
        take_message(&writer, &message);
    check(&writer, hf_recording_close(writer.out));
    writer.out = NULL;
    if (channel->broken)
        return fail(error, "the JVM ended");
    return writer.status == HF_OK ||
           fail(error, "its file cannot be written: %s", hf_status_text(writer.status));
}

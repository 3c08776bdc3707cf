/* The listener that writes notices to a recording.
 *
 * A stream is a thread's, and strands come and go on it, so a record names the strand whenever that
 * changes. If an entry or exit is lost, the strand is torn: its next event is preceded by a gap,
 * which says how many frames still stand, and by synthetic entries for the others. */
#include "probe/events.h"
#include "probe/shadow_stack.h"

#include <stdlib.h>

/* So that the program's strings cannot use up the room for its methods' names. */
#define MOST_TEXT_BYTES (4 * MIB)

static const struct hf_column NOTICE_COLUMNS[HFR_NOTICE_COLUMNS] = {
    [HFR_NOTICE_METHOD] = {"method", HF_AS_METHOD},
    [HFR_NOTICE_TYPE] = {"type", HF_AS_UNSIGNED},
    [HFR_NOTICE_VALUE] = {"value", HF_AS_UNSIGNED},
    [HFR_NOTICE_LINE] = {"line", HF_AS_UNSIGNED},
    [HFR_NOTICE_LOCATION] = {"location_plus_one", HF_AS_UNSIGNED},
    [HFR_NOTICE_DETAIL] = {"detail", HF_AS_UNSIGNED},
    [HFR_NOTICE_CLASS] = {"class", HF_AS_METHOD},
    [HFR_NOTICE_MEMBER] = {"member", HF_AS_METHOD},
    [HFR_NOTICE_OBJECT] = {"object", HF_AS_OBJECT},
    [HFR_NOTICE_STACK] = {"stack", HF_AS_STACK},
    [HFR_NOTICE_TEXT] = {"text", HF_AS_NAME},
    [HFR_NOTICE_RECEIVER] = {"receiver", HF_AS_OBJECT},
};

struct tracer {
    hf_recording *recording;
    uint32_t serial; /* in the high half of a symbol's `reserved`, above its number here */
    hf_event notices[HFR_NOTICE_KINDS];
    hf_event strand;
    hf_event gap;
    bool follows_calls;
    struct hub *hub;
    _Atomic hf_name newest_text;
    atomic_size_t text_bytes;
};

static hf_method number_of(const struct tracer *tracer, struct hf_symbol *symbol)
{
    if (!symbol)
        return 0;
    uint64_t known = __atomic_load_n(&symbol->reserved, __ATOMIC_RELAXED);
    hf_method number = (hf_method)known;
    if (known >> 32 != tracer->serial) {
        hf_intern_method(tracer->recording, symbol->class_name, symbol->name, symbol->file,
                         &number);
        __atomic_store_n(&symbol->reserved, (uint64_t)tracer->serial << 32 | number,
                         __ATOMIC_RELAXED);
    }
    return number;
}

static hf_name name_of_text(struct tracer *tracer, const char *text)
{
    hf_name name = 0;
    if (!text || tracer->text_bytes >= MOST_TEXT_BYTES)
        return 0;
    hf_intern_name(tracer->recording, text, &name);
    if (name > tracer->newest_text) {
        tracer->newest_text = name;
        tracer->text_bytes += sizeof(struct interned) + strnlen(text, HF_LONGEST_NAME);
    }
    return name;
}

static uint64_t detail_of(const struct hf_notice *notice)
{
    if (notice->kind == HF_BRANCHED)
        return hfr_zigzag(notice->offset);
    if (notice->kind == HF_FIELD_READ)
        return (uint64_t)notice->offset;
    return notice->kind == HF_ALLOCATED ? (uint64_t)notice->bytes + 1 : notice->synthetic;
}

/* On success the thread's stream has room. */
static bool find_room(const struct tracer *tracer, bool may_drop)
{
    hf_recording *recording = tracer->recording;
    if (events_have_stream(recording) && !this_thread.busy) {
        if (block_has_room(&this_thread.stream->writer, LONGEST_EVENT))
            return true;
        if (may_drop)
            return stream_find_room(this_thread.stream, LONGEST_EVENT);
    }
    return recording->phase <= RECORDER_RUNNING && events_make_room(recording) == HF_OK;
}

/* A signal handler may have recorded since the room was found, so this looks again. */
static bool write_record(const struct tracer *tracer, hf_event event, const uint64_t *values,
                         size_t count, bool may_drop)
{
    while (count && !values[count - 1])
        count--;
    for (bool written = false; !written;) {
        if (!find_room(tracer, may_drop))
            return false;
        guest_set_busy(true);
        written = events_have_stream(tracer->recording) &&
                  block_has_room(&this_thread.stream->writer, LONGEST_EVENT);
        if (written)
            block_add_values(&this_thread.stream->writer, event,
                             clock_ticks(tracer->recording->clock), values, count);
        guest_set_busy(false);
    }
    return true;
}

static bool write_notice(struct tracer *tracer, const struct hf_notice *notice, bool may_drop)
{
    const uint64_t values[HFR_NOTICE_COLUMNS] = {
        [HFR_NOTICE_METHOD] = number_of(tracer, notice->method),
        [HFR_NOTICE_TYPE] = notice->value.type,
        [HFR_NOTICE_VALUE] = hfr_stored_value(notice->value.type, notice->value.object),
        [HFR_NOTICE_LINE] = (uint64_t)MAX(notice->line, 0),
        [HFR_NOTICE_LOCATION] = (uint64_t)MAX(notice->location, HF_UNKNOWN) + 1,
        [HFR_NOTICE_DETAIL] = detail_of(notice),
        [HFR_NOTICE_CLASS] = number_of(tracer, notice->value.class_of),
        [HFR_NOTICE_MEMBER] = number_of(tracer, notice->member),
        [HFR_NOTICE_OBJECT] = notice->object,
        [HFR_NOTICE_STACK] = notice->stack,
        [HFR_NOTICE_TEXT] = name_of_text(tracer, notice->value.text),
        [HFR_NOTICE_RECEIVER] = notice->receiver,
    };
    return write_record(tracer, tracer->notices[__builtin_ctz(notice->kind)], values,
                        HFR_NOTICE_COLUMNS, may_drop);
}

static bool name_strand(const struct tracer *tracer, hf_strand *strand, bool may_drop)
{
    static _Atomic uint64_t last_serial;
    if (!strand->traced.serial)
        strand->traced.serial = ++last_serial;
    if (this_thread.stream->strand == strand->traced.serial)
        return true;
    hf_name name = 0;
    hf_intern_name(tracer->recording, strand->thread.name, &name);
    if (!write_record(tracer, tracer->strand, (uint64_t[]){(uint64_t)strand->thread.id, name}, 2,
                      may_drop))
        return false;
    this_thread.stream->strand = strand->traced.serial;
    return true;
}

/* Afterwards the file has that many of the strand's frames open. */
static bool mend(struct tracer *tracer, hf_strand *strand, size_t depth, bool may_drop)
{
    struct traced_strand *traced = &strand->traced;
    if (traced->ticket != this_thread.ticket) {
        traced->ticket = this_thread.ticket;
        traced->known = 0;
        traced->torn = depth;
    }
    if (!traced->torn)
        return true;
    traced->known = MIN(traced->known, depth);
    if (!write_record(tracer, tracer->gap, (uint64_t[]){traced->known}, 1, may_drop))
        return false;
    for (; traced->known < depth; traced->known++) {
        struct hf_notice entry = HF_NOTICE_INIT(HF_ENTERED, strand->frames[traced->known].method);
        entry.synthetic = true;
        if (!write_notice(tracer, &entry, may_drop))
            return false;
    }
    traced->torn = false;
    return true;
}

static void count_loss(const struct tracer *tracer, hf_strand *strand, hf_happening kind)
{
    struct traced_strand *traced = &strand->traced;
    if (kind & HF_CALLS) {
        traced->known = MIN(traced->torn ? traced->known : SIZE_MAX, strand->notice_depth - 1);
        traced->torn = true;
    }
    if (traced->torn)
        traced->serial = 0;
    struct hfr_block *block =
        events_have_stream(tracer->recording) ? this_thread.stream->writer.block : NULL;
    if (block && block->lost < UINT32_MAX)
        __atomic_store_n(&block->lost, block->lost + 1, __ATOMIC_RELAXED);
    else
        recorder_count_loss(tracer->recording, LOST_EVENT);
}

static void allow_direct_calls(const struct tracer *tracer, hf_strand *strand)
{
    const struct hub *hub = strand->hub;
    struct traced_strand *traced = &strand->traced;
    listener_set audience = audience_of(strand, HF_ENTERED) | audience_of(strand, HF_EXITED);
    if (audience & (audience - 1) || !strand->has_listed || strand->untracked || hub->fenced ||
        hub->runtime.set_exception_aside || tracer->recording->clock != HFR_CLOCK_COUNTER ||
        (tracer->notices[0] | tracer->notices[1]) >= 0x80)
        return;
    traced->direct_version = atomic_load_explicit(&strand->version, memory_order_relaxed);
    traced->direct_ticket = tracer->recording->ticket;
    traced->direct_serial = tracer->serial;
    traced->direct_entry = (uint8_t)tracer->notices[0];
    traced->direct_exit = (uint8_t)tracer->notices[1];
}

static void hear(void *context, const struct hf_thread *thread, const struct hf_notice *notice)
{
    struct tracer *tracer = context;
    hf_strand *strand = (hf_strand *)thread;
    bool may_drop = tracer->recording->bounded && !notice->synthetic;
    size_t depth = tracer->follows_calls ? strand->notice_depth - (notice->kind == HF_ENTERED) : 0;
    if (!find_room(tracer, may_drop) || !name_strand(tracer, strand, may_drop) ||
        !mend(tracer, strand, depth, may_drop) || !write_notice(tracer, notice, may_drop))
        count_loss(tracer, strand, notice->kind);
    else if (notice->kind & HF_CALLS && !notice->synthetic)
        allow_direct_calls(tracer, strand);
}

static void release(void *context)
{
    struct tracer *tracer = context;
    tracer->hub->traced = false;
    free(tracer);
}

static hf_status define_events(struct tracer *tracer)
{
    static const char *const NAMES[HFR_NOTICE_KINDS] = HFR_NOTICE_EVENTS;
    static const struct hf_column STRAND[] = {{"id", HF_AS_SIGNED}, {"name", HF_AS_NAME}};
    static const struct hf_column GAP[] = {{"depth", HF_AS_UNSIGNED}};
    hf_recording *recording = tracer->recording;
    hf_status status =
        hf_intern_event(recording, HFR_STRAND_EVENT, STRAND, COUNT_OF(STRAND), &tracer->strand);
    if (status == HF_OK)
        status = hf_intern_event(recording, HFR_GAP_EVENT, GAP, COUNT_OF(GAP), &tracer->gap);
    for (size_t i = 0; status == HF_OK && i < HFR_NOTICE_KINDS; i++)
        status = hf_intern_event(recording, NAMES[i], NOTICE_COLUMNS, HFR_NOTICE_COLUMNS,
                                 &tracer->notices[i]);
    return status;
}

hf_status hf_trace(hf_hub *hub_handle, hf_recording *recording, uint32_t kinds,
                   hf_listener **listener)
{
    static _Atomic uint32_t last_serial;
    struct hub *hub = hub_of(hub_handle);
    if (listener)
        *listener = NULL;
    if (!hub || !recording || !listener)
        return HF_BAD_ARGUMENT;
    struct tracer *tracer = calloc(1, sizeof *tracer);
    if (!tracer)
        return HF_NO_MEMORY;
    if (atomic_exchange(&hub->traced, true)) {
        free(tracer);
        return HF_BUSY;
    }
    tracer->recording = recording;
    tracer->serial = ++last_serial;
    tracer->follows_calls = kinds & HF_CALLS;
    tracer->hub = hub;
    struct hf_listener_options options = {
        sizeof options, tracer->follows_calls ? kinds | HF_CALLS : kinds, tracer, hear, release};
    hf_status status = define_events(tracer);
    if (status == HF_OK)
        status = hf_listen(hub_handle, &options, listener);
    if (status != HF_OK)
        release(tracer);
    return status;
}

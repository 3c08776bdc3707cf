/* A recording is written anew from the records that are understood, and of each only the values
 * that are listed here. So unknown chunks, values that a newer writer added, and what lies in a
 * ring past its committed records are all left out.
 *
 * Names are defined before it is known what they are used as. Events are therefore written before
 * definitions, and each snapshot is read twice. Readers expect chunks in any order. */
#include "formats/recording/hfr.h"

#include "formats/recording/blocks.h"
#include "formats/recording/recorded.h"
#include "probe/checksum.h"

/* Beside the bits for each name_use: the runtime or its binding chose the name. */
#define AS_CODE (1U << NAME_USE_COUNT)

/* A letter for each column that stays. k: as it is. t: a thread's name. 0: not its value.
 * T and V: a value's type and the value, which stay only for an object's id.
 * S and P: a root's storage and its place, which for a register is a name. */
#define NOTICE "kTVkkkkkkk0k"

static const struct {
    const char *name; /* after "holdfast." */
    const char *columns;
} EVENTS[] = {
    {"runtime-path", "k"},
    {"ledger", "k"},
    {"reference", "kkkkkkkk"},
    {"allocation", "kkkkkk"},
    {"death", "k"},
    {"collection", "k"},
    {"mark", "k"},
    {"watch", "kkkkk"},
    {"audit", "kkk"},
    {"instances", "kkkk"},
    {"strand", "kt"},
    {"gap", "k"},
    {"enter", NOTICE},
    {"exit", NOTICE},
    {"unwind", NOTICE},
    {"move", NOTICE},
    {"read", NOTICE},
    {"write", NOTICE},
    {"throw", NOTICE},
    {"catch", NOTICE},
    {"branch", NOTICE},
    {"invoke", NOTICE},
    {"new", NOTICE},
    {"pattern", "kkk"},
    {"candidate", "kk"},
    {"rewritten", "kk"},
    {"caveat", "kkk"},
    {"scan", "kkk"},
    {"phase", "k"},
    {"stack", "kt"},
    {"frame", "kkkkkkk"},
    {"root", "SPkkkkkk"},
    {"scanned", "k"},
    {"dump", "k"},
    {"local", "kkkkkkkk"},
    {"global", "kkk"},
    {"samples", "k"},
    {"sample", "kk"},
    {"memory", "kkk"},
};

struct recording_copy {
    struct redaction *redaction;
    struct writer *writer;
    struct error *error;
    struct recorded recorded;
    struct block_reader block;
    struct map uses;     /* by the number of a name */
    u8_array event_rows; /* by the row of a kind: its row in EVENTS, plus one */
    u8_array read;
    struct text chunk; /* the payload being built */
    struct text body;  /* the record being built */
    struct text name;
    struct text public_name;
    uint64_t name_count; /* of the snapshot, so far */
    uint64_t slot_count; /* of its latest object, so far */
    bool is_writing;     /* a snapshot, and not only noting the uses of its names */
    bool failed;
};

static void recording_copy_free(struct recording_copy *copy)
{
    recorded_free(&copy->recorded);
    block_reader_free(&copy->block);
    map_free(&copy->uses);
    array_free(&copy->event_rows);
    array_free(&copy->read);
    text_free(&copy->chunk);
    text_free(&copy->body);
    text_free(&copy->name);
    text_free(&copy->public_name);
}

/* ---- Encoding ---- */

static void add_number(struct text *out, uint64_t number)
{
    char bytes[HFR_LONGEST_NUMBER];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (char)(number | 0x80);
    bytes[size++] = (char)number;
    text_add_bytes(out, bytes, size);
}

static void add_string(struct text *out, const struct text *string)
{
    add_number(out, string->chars.count);
    text_add_bytes(out, text_string(string), string->chars.count);
    out->failed |= string->failed;
}

static void add_zeros(struct text *out, size_t until)
{
    while (out->chars.count < until && !out->failed)
        text_add_bytes(out, "", 1);
}

static uint64_t copy_number(struct recording_copy *copy, struct body *from)
{
    uint64_t number = body_number(from);
    add_number(&copy->body, number);
    return number;
}

static void copy_numbers(struct recording_copy *copy, struct body *from, unsigned count)
{
    while (count--)
        copy_number(copy, from);
}

static void copy_bytes(struct recording_copy *copy, struct body *from, uint64_t size)
{
    struct body bytes = body_bytes(from, size);
    text_add_bytes(&copy->body, (const char *)bytes.at, body_size(&bytes));
}

/* Writes the payload, and empties it. */
static bool write_chunk(struct recording_copy *copy, enum hfr_chunk_kind kind)
{
    struct text *payload = &copy->chunk;
    bool is_open = kind == HFR_STATUS || kind == HFR_RING;
    size_t size = payload->chars.count;
    struct hfr_chunk_header header = {
        (uint16_t)kind, is_open ? HFR_CHUNK_OPEN : 0, (uint32_t)size,
        .checksum = is_open ? 0 : checksum_add(0, text_string(payload), size)};
    header.header_checksum =
        checksum_add(0, &header, offsetof(struct hfr_chunk_header, header_checksum));
    add_zeros(payload, round_up(size, HFR_ALIGNMENT));
    bool written =
        !copy->failed && text_check(payload, copy->error) &&
        (size <= HFR_LARGEST_CHUNK ||
         fail(copy->error, "%s: a chunk of the copy would be too large", copy->writer->name)) &&
        writer_add(copy->writer, &header, sizeof header, copy->error) &&
        writer_add(copy->writer, text_string(payload), payload->chars.count, copy->error);
    text_clear(payload);
    return written;
}

/* ---- Names ---- */

static void use_name(struct recording_copy *copy, uint64_t name, unsigned use)
{
    uint32_t uses = map_get(&copy->uses, name);
    copy->failed |= !map_put(&copy->uses, name, use | (uses == NONE ? 0 : uses), copy->error);
}

static uint64_t copy_name(struct recording_copy *copy, struct body *from, unsigned use)
{
    uint64_t name = copy_number(copy, from);
    use_name(copy, name, use);
    return name;
}

/* A name that nothing uses is the text of a value. */
static void add_name(struct recording_copy *copy, uint64_t number, struct body text)
{
    uint32_t uses = map_get(&copy->uses, number);
    text_clear(&copy->name);
    text_clear(&copy->public_name);
    text_add_bytes(&copy->name, (const char *)text.at, body_size(&text));
    if (uses == NONE) {
        copy->redaction->tallies[REMOVED_STRINGS]++;
    } else if (uses & AS_CODE) {
        text_add(&copy->public_name, text_string(&copy->name));
        copy->redaction->tallies[KEPT_NAMES]++;
    } else {
        redaction_add_name(copy->redaction, &copy->public_name, uses, text_string(&copy->name));
    }
    text_add(&copy->body, text_string(&copy->public_name));
    copy->body.failed |= copy->name.failed || copy->public_name.failed;
}

/* ---- Events and definitions ---- */

static bool list_kinds(struct recording_copy *copy)
{
    const struct definitions *definitions = &copy->recorded.definitions;
    if (!array_resize(&copy->event_rows, definitions->kinds.count, copy->error))
        return false;
    for (size_t i = 0; i < definitions->kinds.count; i++) {
        const struct recorded_kind *kind = &definitions->kinds.at[i];
        const char *name = defined_name(definitions, kind->name);
        for (size_t row = 0; starts_with(name, "holdfast.") && row < COUNT_OF(EVENTS); row++)
            if (strcmp(name + strlen("holdfast."), EVENTS[row].name) == 0)
                copy->event_rows.at[i] = (uint8_t)(row + 1);
        use_name(copy, kind->name, AS_CODE);
        for (uint32_t column = 0; column < kind->column_count; column++)
            use_name(copy, kind->columns[column].name, AS_CODE);
    }
    for (size_t i = 0; i < definitions->methods.count; i++) {
        const struct recorded_method *method = &definitions->methods.at[i];
        use_name(copy, method->class_name, AS_CODE);
        use_name(copy, method->name, AS_CODE);
        use_name(copy, method->file, AS_CODE);
    }
    for (size_t i = 0; i < definitions->threads.count; i++)
        use_name(copy, definitions->threads.at[i].name, 1U << NAME_OF_THREAD);
    return true;
}

/* An event of a binding's own kind keeps only its time. */
static bool copy_event(struct recording_copy *copy, uint64_t number, struct body from)
{
    const struct definitions *definitions = &copy->recorded.definitions;
    const struct recorded_kind *kind = defined_kind(definitions, number);
    unsigned row = kind ? copy->event_rows.at[kind - definitions->kinds.at] : 0;
    const char *columns = row ? EVENTS[row - 1].columns : "";
    bool is_object = false;
    bool is_register = false;
    for (size_t i = 0; columns[i] && body_size(&from); i++) {
        uint64_t value = body_number(&from);
        is_object |= columns[i] == 'T' && value == HF_OBJECT;
        is_register |= columns[i] == 'S' && value == HF_IN_REGISTER;
        bool stays = columns[i] != '0' && (is_object || (columns[i] != 'T' && columns[i] != 'V'));
        if (columns[i] == 'P' && is_register)
            use_name(copy, (uint64_t)hfr_unzigzag(value), AS_CODE);
        if (stays && i < kind->column_count && kind->columns[i].meaning == HF_AS_NAME)
            use_name(copy, value, columns[i] == 't' ? 1U << NAME_OF_THREAD : AS_CODE);
        copy->redaction->tallies[REMOVED_VALUES] += !stays && value && columns[i] != 'T';
        add_number(&copy->body, stays ? value : 0);
    }
    copy->redaction->tallies[REMOVED_VALUES] += body_size(&from) != 0;
    return true;
}

/* False for a kind that is left out. */
static bool copy_definition(struct recording_copy *copy, uint64_t kind, struct body from)
{
    uint64_t number = copy_number(copy, &from);
    switch (kind) {
    case HFR_NAME:
        add_name(copy, number, from);
        return true;
    case HFR_METHOD:
        copy_numbers(copy, &from, 3);
        return true;
    case HFR_STACK: {
        copy_number(copy, &from);
        uint64_t addresses = copy_number(copy, &from);
        uint64_t sites = copy_number(copy, &from);
        copy_bytes(copy, &from, addresses * sizeof(uint64_t) + sites * sizeof(struct hf_site));
        return true;
    }
    case HFR_MODULE:
        copy_numbers(copy, &from, 3);
        copy_bytes(copy, &from, copy_number(copy, &from)); /* the build id */
        copy_bytes(copy, &from, copy_number(copy, &from)); /* the path */
        return true;
    case HFR_THREAD:
        copy_numbers(copy, &from, 2);
        return true;
    case HFR_CLOCK_POINT:
        copy_number(copy, &from);
        return true;
    case HFR_EVENT_KIND: {
        copy_number(copy, &from);
        uint64_t columns = copy_number(copy, &from);
        copy_numbers(copy, &from, 2 * (unsigned)MIN(columns, HF_MOST_COLUMNS));
        return true;
    }
    default:
        return false;
    }
}

typedef bool record_copier(struct recording_copy *copy, uint64_t kind, struct body from);

/* Appends a block to the payload. No record grows, but for a name with a placeholder. */
static bool add_block(struct recording_copy *copy, const struct block_place *place,
                      record_copier *copy_record)
{
    struct text *out = &copy->chunk;
    struct hfr_block header = {.ticks = place->ticks, .thread = place->thread, .lost = place->lost};
    size_t start = out->chars.count;
    uint64_t ticks = place->ticks;
    add_zeros(out, start + sizeof header);
    if (!block_load(&copy->block, &copy->recorded.recording, place, copy->error))
        return false;
    for (const struct block_record *record = &copy->block.record; block_has_more(&copy->block);) {
        text_clear(&copy->body);
        if (!block_read_record(&copy->block, copy->error))
            return false;
        if (!copy_record(copy, record->kind, record->body)) {
            copy->redaction->tallies[REMOVED_RECORDS]++;
            continue;
        }
        add_number(out, record->kind);
        add_number(out, record->ticks - ticks);
        add_string(out, &copy->body);
        ticks = record->ticks;
    }
    if (!text_check(out, copy->error))
        return false;
    header.commit = pair_key(place->sequence, (uint32_t)(out->chars.count - start - sizeof header));
    memcpy(out->chars.at + start, &header, sizeof header);
    return true;
}

/* Recent events stay in a ring, in which a gap is no loss. */
static bool write_ring(struct recording_copy *copy, const struct block_place *places, size_t count)
{
    struct hfr_ring ring = {HFR_FOR_RECENT_EVENTS, sizeof ring, .block_count = (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        ring.block_size =
            MAX(ring.block_size, (uint32_t)round_up(places[i].chunk.size, HFR_ALIGNMENT));
    text_add_bytes(&copy->chunk, (const char *)&ring, sizeof ring);
    for (size_t i = 0; i < count; i++) {
        if (!add_block(copy, &places[i], copy_event))
            return false;
        add_zeros(&copy->chunk, sizeof ring + (i + 1) * ring.block_size);
    }
    return write_chunk(copy, HFR_RING);
}

static bool write_blocks(struct recording_copy *copy, const block_places *places,
                         enum hfr_chunk_kind kind, record_copier *copy_record)
{
    for (size_t i = 0, count = 1; i < places->count; i += count) {
        const struct block_place *place = &places->at[i];
        for (count = 1;
             place->ring && i + count < places->count && place[count].ring == place->ring;)
            count++;
        if (place->ring ? !write_ring(copy, place, count)
                        : !add_block(copy, place, copy_record) || !write_chunk(copy, kind))
            return false;
    }
    return true;
}

/* ---- Snapshots ---- */

static unsigned use_of_slot(uint64_t kind)
{
    switch (kind) {
    case HF_REF_FIELD:
    case HF_REF_STATIC_FIELD:
        return 1U << NAME_OF_MEMBER;
    case HF_REF_INTERNAL:
    case HF_REF_CONSTANT_POOL:
        return AS_CODE;
    case HF_REF_CELL:
    case HF_REF_UPVALUE:
        return 1U << NAME_OF_VARIABLE;
    default:
        return 1U << (kind >= HF_ROOT_JNI_GLOBAL && kind != HF_REF_PROPERTY && kind != HF_REF_KEY
                          ? NAME_OF_VARIABLE
                          : NAME_OF_KEY);
    }
}

/* A property's index that is past the count of its holder's slots is no position, but a key. */
static void copy_slot(struct recording_copy *copy, struct body *from)
{
    uint64_t kind = copy_number(copy, from);
    copy_name(copy, from, use_of_slot(kind));
    uint64_t index_plus_one = body_number(from);
    bool is_key = kind == HF_REF_PROPERTY && index_plus_one > ++copy->slot_count + 1;
    add_number(&copy->body, is_key ? 0 : index_plus_one);
    copy->redaction->tallies[REMOVED_INDEXES] += is_key && copy->is_writing;
}

/* Returns the tally for what it left out, or TALLY_COUNT. */
static enum tally copy_heap_record(struct recording_copy *copy, uint64_t kind, struct body from)
{
    switch (kind) {
    case HFR_HEAP_NAME:
        if (copy->is_writing)
            add_name(copy, ++copy->name_count, from);
        return TALLY_COUNT;
    case HFR_HEAP_OBJECT:
        copy_number(copy, &from);
        copy_name(copy, &from, 1U << NAME_OF_CLASS);
        copy_numbers(copy, &from, 4);
        copy->slot_count = 0;
        copy_name(copy, &from, 1U << NAME_OF_OBJECT);
        copy_name(copy, &from, 1U << NAME_OF_FILE);
        copy_number(copy, &from);
        return TALLY_COUNT;
    case HFR_HEAP_EDGE:
        copy_number(copy, &from);
        copy_slot(copy, &from);
        copy_numbers(copy, &from, 3);
        return TALLY_COUNT;
    case HFR_HEAP_THREAD:
        copy_numbers(copy, &from, 2);
        copy_name(copy, &from, 1U << NAME_OF_THREAD);
        return TALLY_COUNT;
    case HFR_HEAP_SAMPLE:
        copy_numbers(copy, &from, 2);
        return TALLY_COUNT;
    case HFR_HEAP_FRAME:
    case HFR_HEAP_SAMPLE_FRAME:
        copy_name(copy, &from, 1U << NAME_OF_CLASS);
        copy_name(copy, &from, 1U << NAME_OF_OBJECT);
        copy_name(copy, &from, 1U << NAME_OF_FILE);
        copy_numbers(copy, &from, 3);
        return TALLY_COUNT;
    case HFR_HEAP_FIELD:
        copy_number(copy, &from);
        body_number(&from);
        add_number(&copy->body, 0);
        copy_slot(copy, &from);
        copy_number(copy, &from);
        return REMOVED_VALUES;
    case HFR_HEAP_STRING:
        add_number(&copy->body, HFR_STRING_CUT);
        return REMOVED_STRINGS;
    case HFR_HEAP_ARRAY:
        copy_numbers(copy, &from, 2);
        return REMOVED_ARRAYS;
    default:
        return REMOVED_RECORDS;
    }
}

static bool add_part(struct recording_copy *copy, struct chunk_place place)
{
    const struct recording *recording = &copy->recorded.recording;
    if (!recording_read_sealed(recording, place, &copy->read, copy->error))
        return false;
    struct body rest = body_of(copy->read.at, place.size);
    body_bytes(&rest, sizeof(struct hfr_heap_header));
    while (body_size(&rest)) {
        uint64_t offset = place.offset + (uint64_t)(rest.at - copy->read.at);
        uint64_t kind = body_number(&rest);
        struct body body = body_string(&rest);
        if (rest.damaged)
            return fail_corrupt(recording->source, offset, copy->error,
                                "a record runs past the end of its chunk");
        text_clear(&copy->body);
        enum tally removed = copy_heap_record(copy, kind, body);
        if (!copy->is_writing)
            continue;
        if (removed != TALLY_COUNT)
            copy->redaction->tallies[removed]++;
        if (removed != REMOVED_RECORDS) {
            add_number(&copy->chunk, kind);
            add_string(&copy->chunk, &copy->body);
        }
    }
    return true;
}

static void begin_heap_chunk(struct recording_copy *copy, struct hfr_heap_header *header)
{
    text_add_bytes(&copy->chunk, (const char *)header, sizeof *header);
    header->sequence++;
}

static bool write_snapshot(struct recording_copy *copy, uint32_t index)
{
    const struct stored_snapshot *snapshot = &copy->recorded.recording.snapshots.at[index];
    struct hfr_heap_header header = {.snapshot = index + 1};
    map_free(&copy->uses);
    copy->uses = (struct map){0};
    copy->name_count = 0;
    copy->is_writing = false;
    for (size_t i = 0; i < snapshot->parts.count; i++)
        if (!add_part(copy, snapshot->parts.at[i]))
            return false;
    copy->is_writing = true;
    begin_heap_chunk(copy, &header);
    add_number(&copy->chunk, snapshot->ticks);
    if (!write_chunk(copy, HFR_HEAP_BEGIN))
        return false;
    for (size_t i = 0; i < snapshot->parts.count; i++) {
        begin_heap_chunk(copy, &header);
        if (!add_part(copy, snapshot->parts.at[i]) || !write_chunk(copy, HFR_HEAP_PART))
            return false;
    }
    if (!snapshot->whole)
        return true;
    begin_heap_chunk(copy, &header);
    add_number(&copy->chunk, snapshot->ticks);
    return write_chunk(copy, HFR_HEAP_END);
}

/* ---- The file ---- */

/* All but the command line. */
static bool write_process(struct recording_copy *copy)
{
    const struct recorded_process *process = &copy->recorded.recording.process;
    const struct hfr_file_header header = {HFR_MAGIC, .version = HFR_VERSION};
    const uint64_t numbers[] = {process->pid,
                                process->parent,
                                HFR_PROCESS_REDACTED | (process->forked ? HFR_PROCESS_FORKED : 0),
                                process->clock,
                                process->start_ticks,
                                process->start_nanoseconds,
                                process->start_since_1970};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        add_number(&copy->chunk, numbers[i]);
    add_string(&copy->chunk, &process->runtime);
    add_string(&copy->chunk, &process->language);
    return writer_add(copy->writer, &header, sizeof header, copy->error) &&
           write_chunk(copy, HFR_PROCESS);
}

/* The copy of a recording that was cut short lacks as many bytes. */
static bool write_status(struct recording_copy *copy, uint64_t length)
{
    const struct recording *recording = &copy->recorded.recording;
    struct hfr_status status = recording->status;
    status.length = length + (recording->cut ? status.length - recording->whole_to : 0);
    text_add_bytes(&copy->chunk, (const char *)&status, sizeof status);
    return write_chunk(copy, HFR_STATUS);
}

bool hfr_write_redacted(const struct source *source, struct redaction *redaction,
                        struct writer *writer, struct error *error)
{
    SCOPED(recording_copy_free) struct recording_copy copy = {redaction, writer, .error = error};
    const struct recording *recording = &copy.recorded.recording;
    if (!recorded_open(&copy.recorded, source, error))
        return false;
    definitions_hide_data(&copy.recorded.definitions, &redaction->evidence);
    if (!list_kinds(&copy) || !write_process(&copy))
        return false;
    uint64_t status_offset = writer_offset(writer);
    if (!write_status(&copy, 0) ||
        !write_blocks(&copy, &recording->events, HFR_EVENTS, copy_event) ||
        !write_blocks(&copy, &recording->definitions, HFR_DEFINITIONS, copy_definition))
        return false;
    for (uint32_t i = 0; i < recording->snapshots.count; i++)
        if (!write_snapshot(&copy, i))
            return false;
    redaction->tallies[REMOVED_RECORDS] += recording->unknown_chunks;
    uint64_t length = writer_offset(writer);
    return writer_seek(writer, status_offset, error) && write_status(&copy, length) &&
           writer_seek(writer, length, error);
}

bool hfr_redact(const struct heap *heap, const struct read_options *options,
                struct redaction *redaction, struct work *work, struct error *error)
{
    (void)options;
    progress_begin(&work->progress, "writing the copy", 0);
    return hfr_write_redacted(heap->source, redaction, &redaction->writer, error);
}

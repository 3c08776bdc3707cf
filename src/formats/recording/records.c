#include "formats/recording/records.h"
#include "formats/jvm/primitives.h"

#include <string.h>

#define LONGEST_HEAD ((size_t)2 * HFR_LONGEST_NUMBER)

struct record_reader record_reader_at(const struct hfr_state *state, struct cursor *cursor,
                                      uint64_t offset, struct error *error)
{
    size_t low = 0;
    for (size_t high = state->parts.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(state->parts.at[middle].begin <= offset ? &low : &high) = middle;
    }
    cursor_seek(cursor, offset, state->parts.count ? state->parts.at[low].end : offset);
    return (struct record_reader){state, cursor, low, false, error};
}

static bool read_record(struct cursor *cursor, struct heap_record *record, struct error *error)
{
    record->offset = cursor_offset(cursor);
    uint64_t left = cursor->limit - record->offset;
    size_t head_size = MIN(left, LONGEST_HEAD);
    if (!cursor_need(cursor, head_size, error))
        return false;
    struct body head = body_of(cursor->at, head_size);
    record->kind = body_number(&head);
    bool has_size = body_size(&head);
    uint64_t size = body_number(&head);
    head_size -= body_size(&head);
    if (!has_size || head.damaged || size > left - head_size)
        return fail_corrupt(cursor->source, record->offset, error,
                            "a record runs past the end of its chunk");
    const uint8_t *bytes = cursor_take(cursor, head_size + size, error);
    if (!bytes)
        return false;
    record->body = body_of(bytes + head_size, size);
    record->end_offset = record->offset + head_size + size;
    return true;
}

bool record_reader_next(struct record_reader *reader, struct heap_record *record)
{
    const struct hfr_state *state = reader->state;
    while (cursor_at_limit(reader->cursor)) {
        if (reader->part + 1 >= state->parts.count)
            return false;
        const struct hfr_part *part = &state->parts.at[++reader->part];
        cursor_seek(reader->cursor, part->begin, part->end);
    }
    reader->failed = !read_record(reader->cursor, record, reader->error);
    return !reader->failed;
}

static uint32_t take_name(const struct hfr_state *state, struct body *body)
{
    uint64_t index = body_number(body) - 1;
    return index < state->names.count ? state->names.at[index] : 0;
}

static uint32_t take_index(struct body *body)
{
    return body_small_number(body) - 1;
}

/* -1 if unknown. */
static int64_t take_count(struct body *body)
{
    uint64_t count = body_number(body) - 1;
    return count <= INT64_MAX ? (int64_t)count : -1;
}

static int32_t take_line(struct body *body)
{
    int64_t line = hfr_unzigzag(body_number(body));
    return line == HF_LINE_NATIVE ? LINE_NATIVE : line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

struct object_record decode_object(const struct hfr_state *state, struct body *body)
{
    struct object_record object = {.id = body_number(body)};
    object.class_name = take_name(state, body);
    uint64_t role = body_number(body);
    object.role = role <= HF_ROLE_INTERNAL ? (hf_role)role : HF_ROLE_PLAIN;
    int64_t bytes = take_count(body);
    object.bytes = (uint64_t)MAX(bytes, 0);
    object.length = take_count(body);
    object.class_id = body_number(body);
    object.details.name = take_name(state, body);
    object.details.file = take_name(state, body);
    int32_t line = take_line(body);
    object.details.line = (uint32_t)MAX(line, 0);
    return object;
}

static struct slot take_slot(const struct hfr_state *state, struct body *body)
{
    struct slot slot = {.kind = body_small_number(body)};
    slot.name = take_name(state, body);
    slot.index = take_index(body);
    return slot;
}

struct edge_record decode_edge(const struct hfr_state *state, struct body *body, hf_id holder)
{
    static const enum strength STRENGTHS[] = {[HF_STRONG] = STRONG,
                                              [HF_SOFT] = SOFT,
                                              [HF_WEAK] = WEAK,
                                              [HF_FINALIZER] = FINALIZER,
                                              [HF_PHANTOM] = PHANTOM};
    struct edge_record edge = {.target = holder + (uint64_t)hfr_unzigzag(body_number(body))};
    edge.slot = take_slot(state, body);
    uint64_t strength = body_number(body);
    edge.strength =
        strength < COUNT_OF(STRENGTHS) && !state->all_references ? STRENGTHS[strength] : STRONG;
    edge.slot.declared_in = body_number(body);
    return edge;
}

int64_t decode_value(const struct value_type *type, uint64_t stored)
{
    if (!value_is(type, VALUE_REAL))
        return value_is(type, VALUE_CHARACTER) ? (uint16_t)hfr_unzigzag(stored)
                                               : hfr_unzigzag(stored);
    if (type->size == sizeof(double))
        return (int64_t)stored;
    double wide = 0;
    uint32_t bits = 0;
    memcpy(&wide, &stored, sizeof wide);
    memcpy(&bits, &(float){(float)wide}, sizeof bits);
    return bits;
}

struct number_record decode_number(const struct hfr_state *state, struct body *body)
{
    struct number_record number = {.type = jvm_primitive(body_number(body))};
    number.value = decode_value(number.type, body_number(body));
    number.slot = take_slot(state, body);
    number.slot.declared_in = body_number(body);
    return number;
}

struct thread_record decode_thread(const struct hfr_state *state, struct body *body)
{
    struct thread_record thread = {.id_plus_one = (uint64_t)take_count(body) + 1};
    thread.object = body_number(body);
    thread.name = take_name(state, body);
    return thread;
}

struct site decode_frame(const struct hfr_state *state, struct body *body)
{
    struct site site = {.class_name = take_name(state, body)};
    site.method = take_name(state, body);
    site.file = take_name(state, body);
    site.line = take_line(body);
    site.location_plus_one = body_small_number(body);
    return site;
}

struct string_record decode_string(struct body *body)
{
    struct string_record string = {.whole = !(body_number(body) & HFR_STRING_CUT)};
    string.bytes = body_string(body);
    return string;
}

struct array_info decode_array(struct heap_record *record)
{
    const struct value_type *type = jvm_primitive(body_number(&record->body));
    uint64_t length = body_number(&record->body);
    struct body elements = body_string(&record->body);
    if (!type || length > INT64_MAX / type->size)
        return (struct array_info){0};
    bool has_elements = body_size(&elements) == length * type->size;
    uint64_t offset = record->end_offset - (uint64_t)(record->body.end - elements.at);
    return (struct array_info){type, length, has_elements ? offset : NO_CONTENTS, type->size};
}

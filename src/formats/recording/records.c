#include "formats/recording/records.h"
#include "formats/jvm/primitives.h"

#include <string.h>

#define LONGEST_HEAD ((size_t)2 * HFR_LONGEST_NUMBER)

struct record_reader record_reader_at(const struct hfr_state *state, struct cursor *cursor,
                                      uint64_t offset, size_t guess, struct error *error)
{
    bool is_there = guess < state->parts.count && offset >= state->parts.at[guess].begin &&
                    offset < state->parts.at[guess].end;
    size_t low = is_there ? guess : 0;
    for (size_t high = is_there ? low : state->parts.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(state->parts.at[middle].begin <= offset ? &low : &high) = middle;
    }
    cursor_seek(cursor, offset, state->parts.count ? state->parts.at[low].end : offset);
    return (struct record_reader){state, cursor, low, false, error};
}

bool record_reader_refill(struct record_reader *reader)
{
    const struct hfr_state *state = reader->state;
    struct cursor *cursor = reader->cursor;
    while (cursor_at_limit(cursor)) {
        if (reader->part + 1 >= state->parts.count)
            return false;
        const struct hfr_part *part = &state->parts.at[++reader->part];
        cursor_seek(cursor, part->begin, part->end);
    }
    uint64_t offset = cursor_offset(cursor);
    uint64_t left = cursor->limit - offset;
    reader->failed = true;
    if (!cursor_need(cursor, MIN(left, LONGEST_HEAD), reader->error))
        return false;
    struct body head = body_of(cursor->at, MIN(left, LONGEST_HEAD));
    uint64_t kind = 0;
    uint64_t size = 0;
    bool is_sound = take_head(&head, &kind, &size);
    size_t head_size = (size_t)(head.at - cursor->at);
    reader->failed = is_sound && size <= left - head_size
                         ? !cursor_need(cursor, head_size + size, reader->error)
                         : !fail_record(cursor->source, offset, reader->error);
    return !reader->failed;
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

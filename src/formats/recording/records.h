/* Decoding a snapshot's records. Names come out as the heap's, and what makes no sense as unknown.
 */
#pragma once

#include "formats/recording/body.h"
#include "formats/recording/state.h"

struct heap_record {
    uint64_t kind;
    uint64_t offset;
    uint64_t end_offset;
    struct body body; /* good until the cursor is next used */
};

/* Each is false. */
#define fail_record(source, offset, error) \
    fail_corrupt(source, offset, error, "a record runs past the end of its chunk")
#define fail_value(source, offset, error) \
    fail_corrupt(source, offset, error, "a value runs past the end of its record")

HOT_INLINE bool take_head(struct body *rest, uint64_t *kind, uint64_t *size)
{
    if (LIKELY(body_size(rest) >= 2 && (rest->at[0] | rest->at[1]) < 0x80)) {
        *kind = *rest->at++;
        *size = *rest->at++;
        return true;
    }
    *kind = body_number(rest);
    bool has_size = body_size(rest);
    *size = body_number(rest);
    return has_size && !rest->damaged;
}

/* Takes the first record of `rest`, which ends at that offset. False unless it has all of one. */
HOT_INLINE bool take_record(struct body *rest, uint64_t end_offset, struct heap_record *record)
{
    uint64_t size = 0;
    record->offset = end_offset - body_size(rest);
    if (UNLIKELY(!take_head(rest, &record->kind, &size) || size > body_size(rest)))
        return false;
    record->body = body_bytes(rest, size);
    record->end_offset = end_offset - body_size(rest);
    return true;
}

struct record_reader {
    const struct hfr_state *state;
    struct cursor *cursor;
    size_t part;
    bool failed;
    struct error *error;
};

/* `offset` is that of a record, and `guess` a part that it may well be in. */
struct record_reader record_reader_at(const struct hfr_state *state, struct cursor *cursor,
                                      uint64_t offset, size_t guess, struct error *error);

/* Brings all of the next record into the cursor's window. */
bool record_reader_refill(struct record_reader *reader);

/* False at the snapshot's end, or if the reader has `failed`. */
HOT_INLINE bool record_reader_next(struct record_reader *reader, struct heap_record *record)
{
    struct cursor *cursor = reader->cursor;
    do {
        struct body rest = {cursor->at, cursor->end, false};
        if (LIKELY(take_record(&rest, cursor->end_offset, record))) {
            cursor->at = rest.at;
            return true;
        }
    } while (record_reader_refill(reader));
    return false;
}

struct object_record {
    hf_id id;
    hf_id class_id;
    uint64_t bytes;
    int64_t length;
    uint32_t class_name;
    hf_role role;
    struct hfr_details details;
};

/* Where in its holder a reference or a number is. */
struct slot {
    uint32_t kind; /* an hf_kind, or one that is newer than this reader */
    uint32_t name;
    uint32_t index; /* or NONE */
    hf_id declared_in;
};

struct edge_record {
    hf_id target;
    struct slot slot;
    enum strength strength;
};

/* A number as `struct field` has it. `stored` is zigzag, or the bits of a double. */
int64_t decode_value(const struct value_type *type, uint64_t stored);

struct number_record {
    const struct value_type *type; /* VALUE_REFERENCE if it is unknown */
    int64_t value;                 /* as in `struct field` */
    struct slot slot;
};

struct thread_record {
    uint64_t id_plus_one;
    hf_id object;
    uint32_t name;
};

struct string_record {
    bool whole;
    struct body bytes;
};

/* With no state, it is the snapshot's own number for the name. */
HOT_INLINE uint32_t take_name(const struct hfr_state *state, struct body *body)
{
    if (!state)
        return body_small_number(body);
    uint64_t index = body_number(body) - 1;
    return index < state->names.count ? state->names.at[index] : 0;
}

HOT_INLINE uint32_t take_index(struct body *body)
{
    return body_small_number(body) - 1;
}

/* -1 if unknown. */
HOT_INLINE int64_t take_count(struct body *body)
{
    uint64_t count = body_number(body) - 1;
    return count <= INT64_MAX ? (int64_t)count : -1;
}

HOT_INLINE int32_t take_line(struct body *body)
{
    int64_t line = hfr_unzigzag(body_number(body));
    return line == HF_LINE_NATIVE ? LINE_NATIVE : line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

HOT_INLINE struct object_record decode_object(const struct hfr_state *state, struct body *body)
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

HOT_INLINE struct slot take_slot(const struct hfr_state *state, struct body *body)
{
    struct slot slot = {.kind = body_small_number(body)};
    slot.name = take_name(state, body);
    slot.index = take_index(body);
    return slot;
}

HOT_INLINE struct edge_record decode_edge(const struct hfr_state *state, struct body *body,
                                          hf_id holder)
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

HOT_INLINE struct string_record decode_string(struct body *body)
{
    struct string_record string = {.whole = !(body_number(body) & HFR_STRING_CUT)};
    string.bytes = body_string(body);
    return string;
}

struct number_record decode_number(const struct hfr_state *state, struct body *body);
struct thread_record decode_thread(const struct hfr_state *state, struct body *body);
struct site decode_frame(const struct hfr_state *state, struct body *body);

/* Its offset is 0 if the type is unknown. */
struct array_info decode_array(struct heap_record *record);

/* Whether an edge that follows a frame is that frame's, rather than its holder's. */
static inline bool is_local(const struct edge_record *edge)
{
    return edge->slot.kind == HF_ROOT_STACK_LOCAL || edge->slot.kind == HF_ROOT_JNI_LOCAL;
}

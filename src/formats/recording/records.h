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

struct record_reader {
    const struct hfr_state *state;
    struct cursor *cursor;
    size_t part;
    bool failed;
    struct error *error;
};

/* `offset` is that of a record, or of the start of a part. */
struct record_reader record_reader_at(const struct hfr_state *state, struct cursor *cursor,
                                      uint64_t offset, struct error *error);

/* False at the snapshot's end, or if the reader has `failed`. */
bool record_reader_next(struct record_reader *reader, struct heap_record *record);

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

struct object_record decode_object(const struct hfr_state *state, struct body *body);
struct edge_record decode_edge(const struct hfr_state *state, struct body *body, hf_id holder);
struct number_record decode_number(const struct hfr_state *state, struct body *body);
struct thread_record decode_thread(const struct hfr_state *state, struct body *body);
struct site decode_frame(const struct hfr_state *state, struct body *body);
struct string_record decode_string(struct body *body);

/* Its offset is 0 if the type is unknown. */
struct array_info decode_array(struct heap_record *record);

/* Whether an edge that follows a frame is that frame's, rather than its holder's. */
static inline bool is_local(const struct edge_record *edge)
{
    return edge->slot.kind == HF_ROOT_STACK_LOCAL || edge->slot.kind == HF_ROOT_JNI_LOCAL;
}

/* The sub-records of an HPROF heap dump segment. They are big-endian and unaligned, and carry no
 * length of their own, so each must be understood in order to find the next. */
#pragma once

#include "base/bytes.h"
#include "formats/format.h"
#include "formats/jvm/primitives.h"
#include "hotspot/hprof_tags.h"

/* A kind of root record. */
struct root_layout {
    const char *name;
    uint8_t more_ids;
    uint8_t numbers; /* the thread's serial, then the detail */
    enum root_category category;
};

struct record {
    uint8_t tag;
    uint64_t id;

    /* Of an object. The cursor is left at its body. */
    uint64_t class_id;
    uint64_t body_size; /* 0 for a class, whose body must be parsed */
    uint32_t length;
    uint8_t element_type;

    /* Of a root. */
    const struct root_layout *root_kind;
    uint32_t thread_serial;
    uint32_t detail; /* a frame's depth or NONE; for a thread, the serial of its stack trace */
    uint64_t handle;

    enum space space; /* of the objects after a heap info record */
};

HOT_INLINE bool is_object_record(const struct record *record)
{
    return record->tag >= TAG_CLASS && record->tag <= TAG_PRIMITIVE_ARRAY;
}

HOT_INLINE uint64_t load_id(const uint8_t *bytes, unsigned id_size)
{
    return id_size == 8 ? load_be64(bytes) : load_be32(bytes);
}

static inline const struct value_type *value_type_of(enum basic_type type)
{
    return type == BASIC_OBJECT ? VALUE_REFERENCE : &JVM_PRIMITIVES[type - BASIC_BOOLEAN];
}

/* Sign-extends the types that have a sign. */
int64_t load_value(const uint8_t *bytes, enum basic_type type, unsigned id_size);

bool read_rare_record(struct cursor *cursor, unsigned id_size, struct record *record,
                      struct error *error);
bool fail_bad_type(const struct cursor *cursor, unsigned type, struct error *error);

#define LONGEST_OBJECT_HEAD 25

/* The bytes before the body of an instance or an array; 0 for any other tag. */
HOT_INLINE size_t object_head_size(uint8_t tag, unsigned id_size)
{
    if (tag == TAG_INSTANCE || tag == TAG_OBJECT_ARRAY)
        return 9 + 2 * (size_t)id_size;
    return tag == TAG_PRIMITIVE_ARRAY ? 10 + id_size : 0;
}

/* Hot loops pass a constant `id_size`, and get a version of this made for it. */
HOT_INLINE void decode_object_head(const uint8_t *bytes, unsigned id_size, struct record *record)
{
    const uint8_t *rest = bytes + 1 + id_size + 4; /* after the serial of a stack trace */
    record->tag = bytes[0];
    record->id = load_id(bytes + 1, id_size);
    if (record->tag == TAG_INSTANCE) {
        record->class_id = load_id(rest, id_size);
        record->body_size = load_be32(rest + id_size);
    } else if (record->tag == TAG_PRIMITIVE_ARRAY) {
        record->length = load_be32(rest);
        record->element_type = rest[4];
        record->body_size = (uint64_t)record->length * primitive_size(record->element_type);
    } else {
        record->length = load_be32(rest);
        record->element_type = BASIC_OBJECT;
        record->class_id = load_id(rest + 4, id_size);
        record->body_size = (uint64_t)record->length * id_size;
    }
}

HOT_INLINE bool read_record(struct cursor *cursor, unsigned id_size, struct record *record,
                            struct error *error)
{
    if (!cursor_need(cursor, 1, error))
        return false;
    size_t head_size = object_head_size(*cursor->at, id_size);
    if (UNLIKELY(!head_size)) {
        /* A copy, so that the caller's record never has its address taken. */
        struct record rare = {0};
        bool understood = read_rare_record(cursor, id_size, &rare, error);
        *record = rare;
        return understood;
    }
    const uint8_t *bytes = cursor_take(cursor, head_size, error);
    if (!bytes)
        return false;
    decode_object_head(bytes, id_size, record);
    return LIKELY(record->tag != TAG_PRIMITIVE_ARRAY || primitive_size(record->element_type)) ||
           fail_bad_type(cursor, record->element_type, error);
}

enum class_entry_kind {
    ENTRY_SUPERCLASS,
    ENTRY_LOADER,
    ENTRY_SIGNERS,
    ENTRY_PROTECTION_DOMAIN,
    ENTRY_CONSTANT,
    ENTRY_STATIC,
    ENTRY_INSTANCE_FIELD, /* a declaration, with no value */
    ENTRY_STATED_SIZE,    /* of an instance; the size in the heap only on Android */
    ENTRY_EXACT_SIZE,     /* see EXACT_SIZE_MARK */
};

struct class_entry {
    enum class_entry_kind kind;
    enum basic_type type;
    uint64_t name_id; /* of a field */
    int64_t value;
};

/* Fails by returning false. */
typedef bool class_visitor(void *context, const struct class_entry *entry, struct error *error);

/* Reads the body of a class record. `visit` may be NULL. */
bool read_class_body(struct cursor *cursor, unsigned id_size, class_visitor *visit, void *context,
                     struct error *error);

HOT_INLINE bool skip_body(struct cursor *cursor, unsigned id_size, const struct record *record,
                          struct error *error)
{
    return UNLIKELY(record->tag == TAG_CLASS) ? read_class_body(cursor, id_size, NULL, NULL, error)
                                              : cursor_skip(cursor, record->body_size, error);
}

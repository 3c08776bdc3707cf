#include "formats/hprof/records.h"

static const struct root_layout ROOT_LAYOUTS[256] = {
    [0xff] = {"unknown", 0, 0, ROOT_OTHER},
    [TAG_JNI_GLOBAL] = {"jni-global", 1, 0, ROOT_NATIVE_REFERENCE},
    [TAG_JNI_LOCAL] = {"jni-local", 0, 2, ROOT_NATIVE_LOCAL},
    [TAG_STACK_LOCAL] = {"stack-local", 0, 2, ROOT_STACK_LOCAL},
    [0x04] = {"native-stack", 0, 1, ROOT_OTHER},
    [TAG_SYSTEM_CLASS] = {"system-class", 0, 0, ROOT_CLASS},
    [0x06] = {"thread-block", 0, 1, ROOT_OTHER},
    [0x07] = {"monitor", 0, 0, ROOT_MONITOR},
    [TAG_THREAD] = {"thread", 0, 2, ROOT_THREAD},
    /* Android's. */
    [0x89] = {"interned-string", 0, 0, ROOT_OTHER},
    [0x8a] = {"finalizing", 0, 0, ROOT_OTHER},
    [0x8b] = {"debugger", 0, 0, ROOT_OTHER},
    [0x8c] = {"reference-cleanup", 0, 0, ROOT_OTHER},
    [0x8d] = {"vm-internal", 0, 0, ROOT_VM_INTERNAL},
    [0x8e] = {"jni-monitor", 0, 2, ROOT_MONITOR},
    [TAG_UNREACHABLE] = {"unknown", 0, 0, ROOT_OTHER},
};

int64_t load_value(const uint8_t *bytes, enum basic_type type, unsigned id_size)
{
    unsigned size = value_size(type, id_size);
    uint64_t bits = load_be(bytes, size);
    uint64_t sign = type >= BASIC_BYTE && size ? (uint64_t)1 << (8 * size - 1) : 0;
    return (int64_t)((bits ^ sign) - sign);
}

/* The type was the last byte read. */
bool fail_bad_type(const struct cursor *cursor, unsigned type, struct error *error)
{
    return fail_corrupt(cursor->source, cursor_offset(cursor) - 1, error,
                        "%u is not a type of value", type);
}

static bool read_heap_info(struct cursor *cursor, unsigned id_size, struct record *record,
                           struct error *error)
{
    const uint8_t *bytes = cursor_take(cursor, 1 + 4 + id_size, error);
    if (!bytes)
        return false;
    uint32_t letter = load_be32(bytes + 1);
    record->space = letter == 'Z' ? SPACE_ZYGOTE : letter == 'I' ? SPACE_IMAGE : SPACE_APP;
    return true;
}

/* It comes out as an ordinary primitive array whose body is empty. */
static bool read_array_without_data(struct cursor *cursor, unsigned id_size, struct record *record,
                                    struct error *error)
{
    uint8_t head[LONGEST_OBJECT_HEAD];
    size_t size = object_head_size(TAG_PRIMITIVE_ARRAY, id_size);
    const uint8_t *bytes = cursor_take(cursor, size, error);
    if (!bytes)
        return false;
    memcpy(head, bytes, size);
    head[0] = TAG_PRIMITIVE_ARRAY;
    decode_object_head(head, id_size, record);
    record->body_size = 0;
    return primitive_size(record->element_type) ||
           fail_bad_type(cursor, record->element_type, error);
}

bool read_rare_record(struct cursor *cursor, unsigned id_size, struct record *record,
                      struct error *error)
{
    record->tag = *cursor->at;
    if (record->tag == TAG_HEAP_INFO)
        return read_heap_info(cursor, id_size, record, error);
    if (record->tag == TAG_ARRAY_WITHOUT_DATA)
        return read_array_without_data(cursor, id_size, record, error);
    const struct root_layout *root = &ROOT_LAYOUTS[record->tag];
    if (record->tag != TAG_CLASS && !root->name)
        return fail_corrupt(cursor->source, cursor_offset(cursor), error,
                            "0x%02x is not a kind of heap record", record->tag);

    size_t rest = record->tag == TAG_CLASS ? 4 : root->more_ids * id_size + root->numbers * 4U;
    const uint8_t *bytes = cursor_take(cursor, 1 + id_size + rest, error);
    if (!bytes)
        return false;
    record->id = load_id(bytes + 1, id_size);
    record->root_kind = root;
    record->handle = root->more_ids ? load_id(bytes + 1 + id_size, id_size) : 0;
    record->thread_serial = root->numbers >= 1 ? load_be32(bytes + 1 + id_size) : 0;
    record->detail = root->numbers == 2 ? load_be32(bytes + 1 + id_size + 4) : NONE;
    return true;
}

/* A counted list whose entries are a name (or a constant's index), a type, and perhaps a value. */
static bool read_entries(struct cursor *cursor, unsigned id_size, enum class_entry_kind kind,
                         class_visitor *visit, void *context, struct error *error)
{
    const uint8_t *bytes = cursor_take(cursor, 2, error);
    if (!bytes)
        return false;
    unsigned name_size = kind == ENTRY_CONSTANT ? 2 : id_size;
    for (unsigned count = load_be16(bytes); count; count--) {
        if (!(bytes = cursor_take(cursor, name_size + 1, error)))
            return false;
        struct class_entry entry = {kind, bytes[name_size], load_be(bytes, name_size), 0};
        unsigned size = value_size(entry.type, id_size);
        if (!size)
            return fail_bad_type(cursor, entry.type, error);
        if (kind != ENTRY_INSTANCE_FIELD) {
            if (!(bytes = cursor_take(cursor, size, error)))
                return false;
            entry.value = load_value(bytes, entry.type, id_size);
        }
        if (visit && !visit(context, &entry, error))
            return false;
    }
    return true;
}

bool read_class_body(struct cursor *cursor, unsigned id_size, class_visitor *visit, void *context,
                     struct error *error)
{
    /* Four links, two reserved ids, and an instance size. */
    const uint8_t *bytes = cursor_take(cursor, 6 * id_size + 4, error);
    if (!bytes)
        return false;
    struct class_entry size = {ENTRY_STATED_SIZE, BASIC_INT, 0, load_be32(bytes + 6 * id_size)};
    if (visit && !visit(context, &size, error))
        return false;
    struct class_entry exact = {ENTRY_EXACT_SIZE, BASIC_LONG, 0,
                                (int64_t)load_id(bytes + 5 * id_size, id_size)};
    if (visit && load_id(bytes + 4 * id_size, id_size) == EXACT_SIZE_MARK &&
        !visit(context, &exact, error))
        return false;
    for (unsigned kind = ENTRY_SUPERCLASS; visit && kind <= ENTRY_PROTECTION_DOMAIN; kind++) {
        struct class_entry entry = {kind, BASIC_OBJECT, 0, (int64_t)load_id(bytes, id_size)};
        if (!visit(context, &entry, error))
            return false;
        bytes += id_size;
    }
    return read_entries(cursor, id_size, ENTRY_CONSTANT, visit, context, error) &&
           read_entries(cursor, id_size, ENTRY_STATIC, visit, context, error) &&
           read_entries(cursor, id_size, ENTRY_INSTANCE_FIELD, visit, context, error);
}

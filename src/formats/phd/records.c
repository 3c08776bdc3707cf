#include "formats/phd/records.h"

#include "base/unicode.h"

#include <inttypes.h>

enum { FLAG_64_BIT = 1, FLAG_ALL_HASHED = 2, FLAG_J9 = 4 };
enum { HEADER_TOTALS = 1, HEADER_END, HEADER_HASH_SEEDS, HEADER_JVM_VERSION };

enum {
    TAG_HEADER = 1,
    TAG_DUMP,
    TAG_END = PHD_END_TAG,
    TAG_LONG_INSTANCE,
    TAG_OLD_OBJECT_ARRAY,
    TAG_CLASS,
    TAG_LONG_PRIMITIVE_ARRAY,
    TAG_OBJECT_ARRAY,
    /* The highest of these bits tells the record, and the bits below it are its flags. */
    TAG_PRIMITIVE_ARRAY = 0x20,
    TAG_MEDIUM_INSTANCE = 0x40,
    TAG_SHORT_INSTANCE = 0x80,
};

enum { OBJECT_HASHED = 0x02, CLASS_HASHED = 0x08, ARRAY_IN_WORDS = 0x10 };

static void skip(struct phd_decoder *decoder, uint64_t size)
{
    decoder->failed = decoder->failed || !cursor_skip(decoder->cursor, size, decoder->error);
}

static const uint8_t *take(struct phd_decoder *decoder, size_t size)
{
    const uint8_t *bytes =
        decoder->failed ? NULL : cursor_take(decoder->cursor, size, decoder->error);
    decoder->failed = !bytes;
    return bytes;
}

/* For the tag just read. An earlier failure keeps its own message. */
static bool reject_tag(struct phd_decoder *decoder, uint64_t tag)
{
    if (!decoder->failed)
        source_error(decoder->cursor->source, cursor_offset(decoder->cursor) - 1, decoder->error,
                     "unexpected tag 0x%02" PRIx64, tag);
    decoder->failed = true;
    return false;
}

static bool expect_tag(struct phd_decoder *decoder, uint64_t expected)
{
    uint64_t tag = phd_number(decoder, 1);
    return tag == expected || reject_tag(decoder, tag);
}

bool phd_read_header(struct phd_decoder *decoder, struct text *jvm_version)
{
    skip(decoder, PHD_MAGIC_SIZE);
    uint32_t version = (uint32_t)phd_number(decoder, 4);
    uint64_t flags = phd_number(decoder, 4);
    if (!decoder->failed && version != 5 && version != 6)
        return fail(decoder->error,
                    "%s: the PHD version at offset %zu is %" PRIu32 "; Holdfast reads 5 and 6",
                    decoder->cursor->source->name, PHD_MAGIC_SIZE, version);
    decoder->encoding = (struct phd_encoding){version, flags & FLAG_64_BIT ? 8 : 4,
                                              (flags & FLAG_ALL_HASHED) && (flags & FLAG_J9)};
    if (!expect_tag(decoder, TAG_HEADER))
        return false;
    for (uint64_t tag; (tag = phd_number(decoder, 1)) != HEADER_END;) {
        if (tag == HEADER_JVM_VERSION) {
            size_t length = phd_number(decoder, 2);
            const uint8_t *bytes = take(decoder, length);
            text_clear(jvm_version);
            if (bytes)
                text_add_modified_utf8(jvm_version, bytes, length);
        } else if (tag == HEADER_TOTALS || tag == HEADER_HASH_SEEDS) {
            skip(decoder, 8);
        } else {
            return reject_tag(decoder, tag);
        }
    }
    if (!expect_tag(decoder, TAG_DUMP))
        return false;
    decoder->place.offset = cursor_offset(decoder->cursor);
    return text_check(jvm_version, decoder->error);
}

void phd_seek(struct phd_decoder *decoder, const struct phd_place *place)
{
    decoder->place = *place;
    cursor_seek(decoder->cursor, place->offset, decoder->cursor->source->size);
}

/* Two bits choose 1, 2, 4 or 8 bytes. */
static unsigned width(unsigned bits)
{
    return 1U << (bits & 3);
}

HOT_INLINE void read_address(struct phd_decoder *decoder, struct phd_record *record, unsigned size)
{
    record->address = phd_address_after(decoder, decoder->place.last_address, size);
    decoder->place.last_address = record->address;
}

HOT_INLINE void skip_hash(struct phd_decoder *decoder, bool flagged)
{
    if (decoder->encoding.all_hashed || flagged)
        skip(decoder, decoder->encoding.all_hashed ? 2 : 4);
}

static void read_instance_class(struct phd_decoder *decoder, struct phd_record *record)
{
    struct phd_place *place = &decoder->place;
    record->class_address = phd_number(decoder, decoder->encoding.word_size);
    place->classes[place->classes_named++ % PHD_CACHED_CLASSES] = record->class_address;
}

static void read_small_instance(struct phd_decoder *decoder, struct phd_record *record,
                                unsigned tag)
{
    record->kind = PHD_INSTANCE;
    record->reference_size = width(tag);
    record->references_left = tag >> 3 & (tag & TAG_SHORT_INSTANCE ? 3 : 7);
    read_address(decoder, record, width(tag >> 2 & 1));
    if (tag & TAG_SHORT_INSTANCE)
        record->class_address = decoder->place.classes[tag >> 5 & 3];
    else
        read_instance_class(decoder, record);
    skip_hash(decoder, false);
}

static void read_primitive_array(struct phd_decoder *decoder, struct phd_record *record,
                                 unsigned primitive, unsigned number_size, bool hashed)
{
    record->kind = PHD_PRIMITIVE_ARRAY;
    record->primitive = primitive;
    read_address(decoder, record, number_size);
    record->length = phd_number(decoder, number_size);
    skip_hash(decoder, hashed);
}

static void read_class(struct phd_decoder *decoder, struct phd_record *record, unsigned flags)
{
    record->kind = PHD_CLASS;
    record->size = phd_number(decoder, 4);
    skip_hash(decoder, flags & CLASS_HASHED);
    record->class_address = phd_number(decoder, decoder->encoding.word_size);
    record->name_length = phd_number(decoder, 2);
    /* Taken together with the count, so that reading the count cannot move the name. */
    record->name = take(decoder, record->name_length + 4);
    if (record->name)
        record->references_left = load_be32(record->name + record->name_length);
}

static void read_long_record(struct phd_decoder *decoder, struct phd_record *record, unsigned tag)
{
    unsigned flags = (unsigned)phd_number(decoder, 1);
    if (tag == TAG_LONG_PRIMITIVE_ARRAY) {
        read_primitive_array(decoder, record, flags >> 5,
                             flags & ARRAY_IN_WORDS ? decoder->encoding.word_size : 1,
                             flags & OBJECT_HASHED);
        return;
    }
    record->reference_size = width(flags >> 4);
    read_address(decoder, record, width(flags >> 6));
    if (tag == TAG_CLASS) {
        read_class(decoder, record, flags);
        return;
    }
    record->kind = tag == TAG_LONG_INSTANCE ? PHD_INSTANCE : PHD_OBJECT_ARRAY;
    if (record->kind == PHD_INSTANCE)
        read_instance_class(decoder, record);
    else
        record->class_address = phd_number(decoder, decoder->encoding.word_size);
    skip_hash(decoder, flags & OBJECT_HASHED);
    record->references_left = (uint32_t)phd_number(decoder, 4);
    record->length = tag == TAG_OLD_OBJECT_ARRAY ? record->references_left : 0;
    record->length_follows = tag == TAG_OBJECT_ARRAY;
}

bool phd_begin_record(struct phd_decoder *decoder, struct phd_record *record)
{
    *record = (struct phd_record){.kind = PHD_END, .reference_size = 1};
    unsigned tag = (unsigned)phd_number(decoder, 1);
    if (tag >= TAG_MEDIUM_INSTANCE)
        read_small_instance(decoder, record, tag);
    else if (tag >= TAG_PRIMITIVE_ARRAY)
        read_primitive_array(decoder, record, tag >> 2 & 7, width(tag), false);
    else if (tag >= TAG_LONG_INSTANCE && tag <= TAG_OBJECT_ARRAY)
        read_long_record(decoder, record, tag);
    else if (tag != TAG_END)
        return reject_tag(decoder, tag);
    return !decoder->failed;
}

bool phd_end_record(struct phd_decoder *decoder, struct phd_record *record)
{
    skip(decoder, (uint64_t)record->references_left * record->reference_size);
    record->references_left = 0;
    if (record->length_follows)
        record->length = phd_number(decoder, 4);
    bool is_array = record->kind == PHD_OBJECT_ARRAY || record->kind == PHD_PRIMITIVE_ARRAY;
    if (is_array && decoder->encoding.version >= 6)
        record->size = phd_number(decoder, 4) * 4;
    if (decoder->failed)
        return false;
    if (record->length > INT32_MAX)
        return fail_corrupt(decoder->cursor->source, decoder->place.offset, decoder->error,
                            "an array has %" PRIu64 " elements", record->length);
    decoder->place.offset = cursor_offset(decoder->cursor);
    return true;
}

/* Decoding PHD records. Each is one object, and can be read only after the one before it: its
 * address is a gap from that one's, and its class may be one of the last four named. */
#pragma once

#include "base/bytes.h"
#include "base/cursor.h"
#include "base/text.h"

#define PHD_MAGIC "\0\22portable heap dump"
#define PHD_END_TAG 3
#define PHD_MAGIC_SIZE (sizeof PHD_MAGIC - 1)
#define PHD_CACHED_CLASSES 4
#define PHD_PRIMITIVE_TYPES 8

struct phd_encoding {
    uint32_t version;
    uint32_t word_size;
    uint32_t all_hashed; /* every record has a 2-byte hash, rather than some a 4-byte one */
};

/* All that is needed to go on decoding from a record's start. */
struct phd_place {
    uint64_t offset;
    uint64_t last_address;
    uint64_t classes[PHD_CACHED_CLASSES];
    uint64_t classes_named;
};

enum phd_kind { PHD_INSTANCE, PHD_OBJECT_ARRAY, PHD_PRIMITIVE_ARRAY, PHD_CLASS, PHD_END };

struct phd_record {
    enum phd_kind kind;
    uint64_t address;
    uint64_t class_address; /* of an instance's class, an array's elements or a class's super */
    uint64_t length;
    uint64_t size; /* of a class's instances or of a version 6 array; otherwise 0 */
    uint32_t references_left;
    unsigned reference_size;
    unsigned primitive;  /* boolean, char, float, double, byte, short, int, long */
    const uint8_t *name; /* of a class; valid until the decoder moves */
    size_t name_length;
    bool length_follows;
};

struct phd_decoder {
    struct cursor *cursor;
    struct phd_encoding encoding;
    struct phd_place place; /* its offset is that of the record being read */
    struct error *error;
    bool failed; /* from then on every number reads as 0 */
};

/* Sets the encoding, and leaves the decoder at the first record. */
bool phd_read_header(struct phd_decoder *decoder, struct text *jvm_version);

void phd_seek(struct phd_decoder *decoder, const struct phd_place *place);

/* A record is read by beginning it, taking any number of its references, and ending it. The
 * length and size of an object array are known only at its end. */
bool phd_begin_record(struct phd_decoder *decoder, struct phd_record *record);
bool phd_end_record(struct phd_decoder *decoder, struct phd_record *record);

HOT_INLINE uint64_t phd_number(struct phd_decoder *decoder, unsigned size)
{
    const uint8_t *bytes =
        decoder->failed ? NULL : cursor_take(decoder->cursor, size, decoder->error);
    decoder->failed = !bytes;
    return bytes ? load_be(bytes, size) : 0;
}

/* Gaps are signed, count 4-byte units and wrap around at the word size. */
HOT_INLINE uint64_t phd_address_after(struct phd_decoder *decoder, uint64_t base, unsigned size)
{
    uint64_t sign = (uint64_t)1 << (size * 8 - 1);
    uint64_t address = base + ((phd_number(decoder, size) ^ sign) - sign) * 4;
    return decoder->encoding.word_size == 8 ? address : (uint32_t)address;
}

/* False when there are no more, or on a failure, which phd_end_record then reports. */
HOT_INLINE bool phd_next_reference(struct phd_decoder *decoder, struct phd_record *record,
                                   uint64_t *address)
{
    if (!record->references_left)
        return false;
    record->references_left--;
    *address = phd_address_after(decoder, record->address, record->reference_size);
    return !decoder->failed;
}

static inline unsigned phd_primitive_size(unsigned primitive)
{
    return 1U << primitive % 4;
}

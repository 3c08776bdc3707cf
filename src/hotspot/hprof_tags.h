/* HPROF's numbers, which its reader and its writer share. */
#pragma once

#include "base/common.h"

#define FILE_HEADER_SIZE (sizeof "JAVA PROFILE 1.0.2" + 4 + 8)
#define RECORD_HEADER_SIZE 9
#define LONGEST_SYMBOL 65535 /* the JVM's own limit */

enum top_tag {
    TOP_STRING = 0x01,
    TOP_LOAD_CLASS = 0x02,
    TOP_UNLOAD_CLASS = 0x03,
    TOP_FRAME = 0x04,
    TOP_TRACE = 0x05,
    TOP_HEAP_DUMP = 0x0c,
    TOP_LAST_OLD_TAG = 0x0e,
    TOP_SEGMENT = 0x1c,
    TOP_DUMP_END = 0x2c,
};

enum record_tag {
    TAG_JNI_GLOBAL = 0x01,
    TAG_JNI_LOCAL = 0x02,
    TAG_STACK_LOCAL = 0x03,
    TAG_SYSTEM_CLASS = 0x05,
    TAG_THREAD = 0x08,
    TAG_CLASS = 0x20,
    TAG_INSTANCE = 0x21,
    TAG_OBJECT_ARRAY = 0x22,
    TAG_PRIMITIVE_ARRAY = 0x23,
    /* Android's. */
    TAG_UNREACHABLE = 0x90, /* written like a root, but the opposite of one */
    TAG_ARRAY_WITHOUT_DATA = 0xc3,
    TAG_HEAP_INFO = 0xfe,
};

enum basic_type {
    BASIC_OBJECT = 2,
    BASIC_BOOLEAN = 4,
    BASIC_CHAR,
    BASIC_FLOAT,
    BASIC_DOUBLE,
    BASIC_BYTE,
    BASIC_SHORT,
    BASIC_INT,
    BASIC_LONG,
    BASIC_TYPE_COUNT
};

/* 0 if `type` is no primitive type. */
HOT_INLINE unsigned primitive_size(unsigned type)
{
    static const uint8_t SIZES[BASIC_TYPE_COUNT] = {0, 0, 0, 0, 1, 2, 4, 8, 1, 2, 4, 8};
    return type < BASIC_TYPE_COUNT ? SIZES[type] : 0;
}

HOT_INLINE unsigned value_size(unsigned type, unsigned id_size)
{
    return type == BASIC_OBJECT ? id_size : primitive_size(type);
}

/* What Holdfast adds to a dump that it writes, in ways that other readers pass over.
 *
 * A class record has two reserved ids. If the first is this mark, the second is the size of an
 * instance in the heap. Only a dump that was compacted lets that be told from addresses. */
#define EXACT_SIZE_MARK 0x486f6c6466617374U /* "Holdfast" */

/* Strings with these ids are messages for the user. HotSpot's ids are addresses. */
enum note_id {
    NOTE_GUESSES = 0x484601,
    NOTE_ORIGIN,  /* what it was read from */
    NOTE_PARTIAL, /* why objects are missing */
};

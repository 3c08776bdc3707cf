/* The numbers and fixed structures of docs/recording-format.md, for its writer and its reader.
 * Stored files depend on every value here: add to them, and change none. */
#pragma once

#include "base/common.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "structures are stored as they are");

#define HFR_MAGIC "\x89HFR\r\n\x1a\n"
#define HFR_MAGIC_SIZE 8
#define HFR_VERSION 1
#define HFR_ALIGNMENT 8
#define HFR_LARGEST_CHUNK (16 * MIB)
#define HFR_LONGEST_NUMBER 10

struct hfr_file_header {
    char magic[HFR_MAGIC_SIZE];
    uint32_t version;
    uint32_t reserved;
};

enum hfr_chunk_kind {
    HFR_PROCESS = 1,
    HFR_STATUS = 2,
    HFR_DEFINITIONS = 3,
    HFR_EVENTS = 4,
    HFR_RING = 5,
    HFR_HEAP_BEGIN = 6,
    HFR_HEAP_PART = 7,
    HFR_HEAP_END = 8,
};

#define HFR_CHUNK_OPEN 1

struct hfr_chunk_header {
    uint16_t kind;
    uint16_t flags;
    uint32_t size;            /* of the payload, without padding */
    uint32_t checksum;        /* of the payload; 0 in an open chunk */
    uint32_t header_checksum; /* of the fields above */
};

enum hfr_clock { HFR_CLOCK_MONOTONIC = 0, HFR_CLOCK_COUNTER = 1 };

#define HFR_PROCESS_FORKED 1
#define HFR_PROCESS_REDACTED 2

enum hfr_condition { HFR_RECORDING = 0, HFR_FINISHED = 1, HFR_FAILED = 2, HFR_AT_LIMIT = 3 };

struct hfr_status {
    uint64_t length; /* of the file, up to the end of the last chunk known to be whole */
    uint64_t lost_events;
    uint64_t lost_definitions;
    uint32_t state;
    uint32_t error_number;
};

/* Records follow it. */
struct hfr_block {
    uint64_t commit; /* the sequence number in the high half, the bytes of records in the low */
    uint64_t ticks;  /* from which the first record's time counts */
    uint32_t thread;
    uint32_t lost;
};

enum hfr_purpose { HFR_FOR_DEFINITIONS = 1, HFR_FOR_EVENTS = 2, HFR_FOR_RECENT_EVENTS = 3 };

/* Blocks follow it. */
struct hfr_ring {
    uint32_t purpose;
    uint32_t first_block; /* from the start of the payload */
    uint32_t block_count;
    uint32_t block_size;
};

enum hfr_definition_kind {
    HFR_NAME = 1,
    HFR_METHOD = 2,
    HFR_STACK = 3,
    HFR_MODULE = 4,
    HFR_THREAD = 5,
    HFR_CLOCK_POINT = 6,
    HFR_EVENT_KIND = 7,
    HFR_DEFINITION_KINDS
};

#define HFR_ADDRESSES_CUT 1
#define HFR_SITES_CUT 2

/* Kinds below this are Holdfast's own; the others are defined in the file that uses them. */
#define HFR_FIRST_DEFINED_EVENT 64

/* Kinds of event that the format specifies by name. */
#define HFR_RUNTIME_PATH_EVENT "holdfast.runtime-path"
#define HFR_LEDGER_SWITCH_EVENT "holdfast.ledger"
#define HFR_REFERENCE_EVENT "holdfast.reference"

enum hfr_reference_column {
    HFR_REFERENCE_CHANGE,
    HFR_REFERENCE_STACK,
    HFR_REFERENCE_HANDLE,
    HFR_REFERENCE_KIND,
    HFR_REFERENCE_OBJECT,
    HFR_REFERENCE_CLASS,
    HFR_REFERENCE_COUNT_PLUS_ONE,
    HFR_REFERENCE_MANAGED,
    HFR_REFERENCE_COLUMNS
};

/* A trace. Its kinds of notice are in the order of their bits in `hf_happening`. */
#define HFR_STRAND_EVENT "holdfast.strand"
#define HFR_GAP_EVENT "holdfast.gap"
#define HFR_NOTICE_KINDS 11
#define HFR_NOTICE_EVENTS                                                                       \
    {                                                                                           \
        "holdfast.enter", "holdfast.exit", "holdfast.unwind", "holdfast.move", "holdfast.read", \
            "holdfast.write", "holdfast.throw", "holdfast.catch", "holdfast.branch",            \
            "holdfast.invoke", "holdfast.new"                                                   \
    }

/* The most used come first, since a record leaves out the zeros at its end. */
enum hfr_notice_column {
    HFR_NOTICE_METHOD,
    HFR_NOTICE_TYPE,
    HFR_NOTICE_VALUE,
    HFR_NOTICE_LINE,
    HFR_NOTICE_LOCATION,
    HFR_NOTICE_DETAIL,
    HFR_NOTICE_CLASS,
    HFR_NOTICE_MEMBER,
    HFR_NOTICE_OBJECT,
    HFR_NOTICE_STACK,
    HFR_NOTICE_TEXT,
    HFR_NOTICE_RECEIVER,
    HFR_NOTICE_COLUMNS
};

/* The flight recorder's, in the order of `enum hfr_scan_record`. */
#define HFR_SCAN_EVENTS                                                                         \
    {                                                                                           \
        "holdfast.scan", "holdfast.phase", "holdfast.stack", "holdfast.frame", "holdfast.root", \
            "holdfast.scanned"                                                                  \
    }

enum hfr_scan_record {
    HFR_SCAN_BEGIN,
    HFR_SCAN_PHASE,
    HFR_SCAN_THREAD,
    HFR_SCAN_FRAME,
    HFR_SCAN_ROOT,
    HFR_SCAN_END,
    HFR_SCAN_RECORDS
};

/* Beside HF_ROOTS_AFTERWARDS: a copy, in whole or part, that outlasts the ring. */
#define HFR_SCAN_KEPT 0x100

/* Begins the payload of each of a snapshot's chunks. */
struct hfr_heap_header {
    uint32_t snapshot;
    uint32_t sequence; /* of the chunk within the snapshot, from 0 */
};

enum hfr_heap_record {
    HFR_HEAP_NAME = 1,
    HFR_HEAP_OBJECT = 2,
    HFR_HEAP_EDGE = 3,
    HFR_HEAP_THREAD = 4,
    HFR_HEAP_FRAME = 5,
    HFR_HEAP_FIELD = 6,
    HFR_HEAP_STRING = 7,
    HFR_HEAP_ARRAY = 8,
    HFR_HEAP_SAMPLE_FRAME = 9,
    HFR_HEAP_SAMPLE = 10,
};

#define HFR_STRING_CUT 1

static inline uint64_t hfr_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t hfr_unzigzag(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}

/* A notice's value, by its type's letter. Reversed, the bytes of a round real make a short number.
 */
static inline uint64_t hfr_stored_value(unsigned type, uint64_t bits)
{
    if (type == 'F' || type == 'D')
        return __builtin_bswap64(bits);
    return type == 'L' ? bits : hfr_zigzag((int64_t)bits);
}

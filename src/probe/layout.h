/* The .hfr format, version 1, specified fully enough to write a reader. Stored files depend on
 * every value here: add to them, and change none.
 *
 * A file holds what one process recorded: events, and heap snapshots. It is a header and then
 * chunks, and may be compressed with gzip or zstd afterwards. A sealed chunk has a checksum and
 * never changes. An open chunk is memory that the process shares with the file, so what it has
 * committed there outlives SIGKILL, though not the machine: nothing waits for the disk. There is
 * no index, trailer or finishing step.
 *
 *     header | process | status | ring (definitions) | ring (thread 1) | events | heap ... |
 *              sealed    open     open                 open              sealed   sealed
 *
 * Values. The structs below are stored as they are, little-endian. Otherwise:
 *
 *     number    unsigned LEB128, of at most 10 bytes, and perhaps of more than it needs
 *     signed    a number that holds (n << 1) ^ (n >> 63)
 *     optional  a number that holds n + 1, or 0 for unknown
 *     string    a number, and that many bytes. Text should be UTF-8, but may be any bytes.
 *     checksum  CRC-32C, for which "123456789" gives 0xe3069283
 *
 * A body is a sequence of values whose total size is known; they are numbers unless noted. It may
 * end before any value, and that and the later ones are then 0 or empty. Ending inside a value is
 * damage.
 *
 * Growth. These additions keep the version at 1. Anything else changes it, and a reader refuses a
 * version that it does not know.
 *
 *     a kind of chunk, record or ring                     a reader skips it
 *     values after a body's, bytes after the status       it ignores them
 *     a bit in any flags                                  it ignores it
 *     a role, kind of reference, type, meaning or state   it treats it as unknown
 *
 * An imperfect file.
 *
 *     no whole process and status chunks                  nothing was recorded: refuse it
 *     a chunk, with its padding, runs past the end        use the chunks before it
 *     the whole chunks end before the status's length     it was cut: use them, and warn
 *     a bad chunk header at or past the status's length   the writer died: use those before
 *     any other bad checksum, or a value that cannot fit  damage: fail if the chunk is needed
 *
 * A file can be read while it is being written. After copying a ring's block, read its commit
 * word again. If the sequence number has changed, drop the copy: the block was sealed further on,
 * or overwritten.
 *
 * Bindings define further kinds of event in runtimes/common/event_names.h, and the file beside a
 * JVM's dump has those of formats/hprof/companion_layout.h. */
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
    uint32_t reserved; /* written as 0, and ignored */
};

enum hfr_chunk_kind {
    HFR_PROCESS = 1,     /* the first chunk, and the only one of its kind */
    HFR_STATUS = 2,      /* the second; open */
    HFR_DEFINITIONS = 3, /* one block */
    HFR_EVENTS = 4,      /* one block */
    HFR_RING = 5,        /* blocks that are being written; open */
    HFR_HEAP_BEGIN = 6,
    HFR_HEAP_PART = 7,
    HFR_HEAP_END = 8,
};

#define HFR_CHUNK_OPEN 1

/* The payload follows, and then zeros up to a multiple of HFR_ALIGNMENT. */
struct hfr_chunk_header {
    uint16_t kind;
    uint16_t flags;
    uint32_t size;            /* of the payload, without padding */
    uint32_t checksum;        /* of the payload; 0 in an open chunk */
    uint32_t header_checksum; /* of the fields above */
};

/* The process chunk is a body:
 *
 *     process id; the parent's; flags; clock
 *     the start, in ticks; in nanoseconds of CLOCK_MONOTONIC; in nanoseconds since 1970, UTC
 *     string: the runtime, for people, as "Lua 5.4.4"
 *     string: the language, for programs, as "lua"
 *     string: the command line, with a zero byte after each word, cut at 64 KiB
 *
 * Ticks are nanoseconds of CLOCK_MONOTONIC, or the processor's counter. The counter's rate is that
 * between the start and the last clock point. The monotonic start puts the files of one machine on
 * one time line.
 *
 * A writer holds an exclusive flock on its file. The first process to ask for app.hfr gets that
 * name. Any other, and every forked child, writes app.PID.hfr, or app.PID-2.hfr and so on. A
 * forked child's file repeats the definitions that it inherited, under the same numbers, so each
 * file stands alone. */
enum hfr_clock { HFR_CLOCK_MONOTONIC = 0, HFR_CLOCK_COUNTER = 1 };

#define HFR_PROCESS_FORKED 1
#define HFR_PROCESS_REDACTED 2

/* HFR_RECORDING also if the process ended without saying so. HFR_AT_LIMIT also if it stopped, with
 * ENOSPC, to leave room on its disk. */
enum hfr_condition { HFR_RECORDING = 0, HFR_FINISHED = 1, HFR_FAILED = 2, HFR_AT_LIMIT = 3 };

struct hfr_status {
    uint64_t length; /* of the file, up to the end of the last chunk known to be whole */
    uint64_t lost_events;
    uint64_t lost_definitions;
    uint32_t state;
    uint32_t error_number; /* Linux's, or 0; for the last two states */
};

/* A block holds consecutive records of one stream: the definitions, or one thread's events. The
 * records follow it, and each is its kind, the ticks since the record before it, and its body as a
 * string. Times never fall within a stream, and streams merge by time.
 *
 * A writer stores a record, and then the whole commit word at once. Bytes past the committed size
 * mean nothing. Sequence numbers count from 1, and with 0 the block is unused. In a sealed chunk
 * the records end with the payload. */
struct hfr_block {
    uint64_t commit; /* the sequence number in the high half, the bytes of records in the low */
    uint64_t ticks;  /* from which the first record's time counts */
    uint32_t thread; /* its number; 0 for definitions */
    uint32_t lost;   /* events that had no room here, beyond those in the status */
};

/* In the first two kinds of ring, a full block is copied to a sealed chunk before it is used
 * again, perhaps by another thread. So a stream is all the blocks with its thread number, sealed
 * or not, in the order of their sequence numbers. Where a number is both sealed and in a ring, the
 * sealed block counts. A gap in the numbers means that blocks are missing.
 *
 * In the third, a new block takes the place of the oldest, and none is ever sealed. Its blocks
 * form streams of their own, numbered apart, and gaps in them are no loss. */
enum hfr_purpose { HFR_FOR_DEFINITIONS = 1, HFR_FOR_EVENTS = 2, HFR_FOR_RECENT_EVENTS = 3 };

/* Blocks follow it, at multiples of 8 bytes. To use one again, a writer sets its commit word to 0,
 * fills in the other fields, and commits a size of 0 with the new sequence number. */
struct hfr_ring {
    uint32_t purpose;
    uint32_t first_block; /* from the start of the payload */
    uint32_t block_count;
    uint32_t block_size;
};

/* Events refer to things by number, and each kind is numbered apart, from 1. A definition is
 * committed before any event uses it, but may lie later in the file. 0, or a number that is never
 * defined, means unknown. Each body but a clock point's begins with the number that it defines:
 *
 *     name         the rest of the body is the text
 *     method       the names of its class, itself and its file
 *     stack        flags; how many addresses; how many sites; the addresses, as u64; the sites
 *     module       lowest address; size; load bias; string: GNU build id, or empty; string: path
 *     thread       the kernel's thread id; its name. A later definition replaces an earlier.
 *     clock point  one moment in ticks, and in nanoseconds of CLOCK_MONOTONIC
 *     event kind   its name; how many columns, at most 12; each one's name and hf_meaning
 *
 * A stack has native return addresses, managed sites or both, each innermost first. Its flags say
 * that outer ones were left out. A site is a u32 method, an i32 line and an i64 location, which is
 * a bytecode's index. An unknown line or location is -1, and line -3 is native code.
 *
 * An address less its module's bias is the address in the module's file. Where modules took each
 * other's places, a stack means the last one defined before it, or else the first one after. */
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

/* An event is a record whose body has a number for each column of its kind. A signed column is in
 * 64-bit two's complement. Kinds below this are reserved, and the others are defined in the file
 * that uses them. */
#define HFR_FIRST_DEFINED_EVENT 64

/* Kinds of event that the format specifies by name. More columns may follow those given here.
 *
 *     runtime-path  a prefix: modules whose paths begin so are the runtime's own
 *     ledger        1 or 0: the reference ledger was switched on or off
 *     reference     a `struct hf_ledger_entry` of probe.h, in the columns below
 *
 * If the language is "python", the ledger's entries are of counts. If the runtime begins with
 * "Node.js ", each handle is a napi_ref with a count of its own. Its object is then a serial
 * number, which only the entry that creates it has. Its kind is "strong" or "weak", by the count
 * afterwards. An entry with no count is a change that Node refused, and `managed` means that the
 * main thread was shutting down. */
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

/* A trace. Its kinds of notice are in the order of their bits in `hf_happening`.
 *
 *     strand  id, name: the stream's next notices are of this thread or coroutine
 *     gap     depth: calls were lost, and only so many of the strand's outer frames still stand */
#define HFR_STRAND_EVENT "holdfast.strand"
#define HFR_GAP_EVENT "holdfast.gap"
#define HFR_NOTICE_KINDS 11
#define HFR_NOTICE_EVENTS                                                                       \
    {                                                                                           \
        "holdfast.enter", "holdfast.exit", "holdfast.unwind", "holdfast.move", "holdfast.read", \
            "holdfast.write", "holdfast.throw", "holdfast.catch", "holdfast.branch",            \
            "holdfast.invoke", "holdfast.new"                                                   \
    }

/* A `struct hf_notice` of probe.h. The most used come first, since a record leaves out the zeros
 * at its end.
 *
 * - The location is stored plus 1.
 * - The class and member are methods' numbers: a class has no name of its own, and a field is
 *   named as a method is.
 * - The type is an hf_type. An integer value is signed, a real one the bits of a double with their
 *   bytes reversed, and an object its id: 0 for null, and 1 if it was not identified.
 * - The detail of a call is 1 if it is synthetic. Of a branch it is the signed offset, or 0 if it
 *   was not taken. Of an allocation it is the optional size. Of a read it is 1 if the code adds to
 *   what it read, and 2 if it may. */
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

/* The flight recorder's, in the order of `enum hfr_scan_record`. They are in rings of recent
 * events, with a block for each collection, whose `lost` counts frames and roots. A record belongs
 * to the latest of each kind above it. The structs and enums are those of probe.h.
 *
 *     scan     number, kind, flags: a collection begins
 *     phase    an hf_phase
 *     stack    id, name: whose frames follow
 *     frame    depth, method, line, location + 1, pc, return address, start
 *     root     hf_storage, signed place, value, new value, base, invalid, variable, class
 *     scanned  how many frames and roots the runtime itself left out: the collection ends
 *
 * Blocks with the same number and kind are of one collection. A root is the same in both phases if
 * its thread, depth, storage, place and value are. */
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

/* A snapshot is a beginning, any number of parts and an end. Other chunks, even another
 * snapshot's, may come between them. One with no end was interrupted, and its parts are still
 * good.
 *
 * This begins the payload of each. A beginning or an end goes on with a body that has the time in
 * ticks, and a part with whole records. */
struct hfr_heap_header {
    uint32_t snapshot;
    uint32_t sequence; /* of the chunk within the snapshot, from 0 */
};

/* A record here is its kind, and its body as a string. The parts' records form one sequence. Those
 * before the first object describe the roots, and the others the latest object. Roles, kinds of
 * reference, strengths and types have the values of walk.h.
 *
 *     name          the text. A snapshot has its own names, numbered from 1 as they come, each
 *                   before its first use.
 *     object        id; class's name; role; optional shallow bytes; optional length; class's id;
 *                   own name; file's name; signed line
 *     edge          signed target; kind; name; optional index; strength; id of the declaring
 *                   class; id of the key
 *     thread        optional id; its object's id; name
 *     frame         names of the class, method and file; signed line; optional location; optional
 *                   depth
 *     field         type; value; kind; name; optional index; id of the declaring class
 *     string        flags; string: the bytes
 *     array         type; length; string: the elements
 *     sample frame  as a frame
 *     sample        id of the object whose size includes the allocation; the bytes it stands for
 *
 * - An id of 0 is none, a line of 0 unknown, and line -3 native code.
 * - A target is the difference from the holder's id, modulo 2^64. For a root the holder is 0.
 * - A field's value is signed, except that types F and D both have a double's bits as a number.
 * - A field among the roots is a fact about the process, and counts if it is positive:
 *   resident_bytes, anonymous_bytes (those that are no file's), and collector_on or collector_off
 *   for a collector of cycles.
 * - An array's elements are big-endian. If the string is not exactly their size, they were left
 *   out.
 * - Frames follow their thread, innermost first. A stack local or a native local belongs to the
 *   latest frame, with the variable as its name and the slot as its index. Before the first frame
 *   it belongs to the thread.
 * - Frames in an object are those of a suspended coroutine, and need no thread record.
 * - A sample was made at the sample frames since the sample before it. With none, it shares that
 *   one's.
 *
 * A runtime may report anything, so a reader must expect repeated ids, targets that are no object,
 * and impossible sizes. */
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

#define HFR_STRING_CUT 1 /* this is only the beginning */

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

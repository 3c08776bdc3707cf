#include "formats/recording/recording.h"

#include "base/cursor.h"
#include "base/map.h"
#include "base/unicode.h"
#include "base/wrapping.h"
#include "probe/checksum.h"

#include <string.h>

#define CHUNK_HEADER_SIZE sizeof(struct hfr_chunk_header)
#define LONGEST_ZERO_ENDING 64 /* more than an event has values */

struct outliner {
    struct recording *recording;
    struct cursor cursor;
    struct error *error;
    u8_array payload;
    struct map snapshot_by_number;
    bool has_process;
    bool has_status;
};

static void outliner_free(struct outliner *outliner)
{
    cursor_free(&outliner->cursor);
    array_free(&outliner->payload);
    map_free(&outliner->snapshot_by_number);
}

bool recording_read_sealed(const struct recording *recording, struct chunk_place chunk,
                           u8_array *bytes, struct error *error)
{
    return array_reserve(bytes, 1, error) && array_resize(bytes, chunk.size, error) &&
           source_read(recording->source, chunk.offset, bytes->at, chunk.size, error) &&
           (checksum_add(0, bytes->at, chunk.size) == chunk.checksum ||
            fail_corrupt(recording->source, chunk.offset - CHUNK_HEADER_SIZE, error,
                         "a chunk's contents do not match their checksum"));
}

static bool fail_chunk(const struct outliner *outliner, struct chunk_place chunk, const char *what)
{
    return fail_corrupt(outliner->recording->source, chunk.offset - CHUNK_HEADER_SIZE,
                        outliner->error, "%s", what);
}

/* Copies a structure that starts `at` bytes into a payload. */
static bool peek(struct outliner *outliner, struct chunk_place chunk, uint64_t at, void *structure,
                 size_t size)
{
    if (at + size > chunk.size)
        return fail_chunk(outliner, chunk, "a chunk is too short for its kind");
    cursor_seek(&outliner->cursor, chunk.offset + at, outliner->recording->source->size);
    const uint8_t *bytes = cursor_take(&outliner->cursor, size, outliner->error);
    if (bytes)
        memcpy(structure, bytes, size);
    return bytes;
}

static void add_words(struct text *text, struct body words)
{
    while (body_size(&words)) {
        size_t length = strnlen((const char *)words.at, body_size(&words));
        text_add(text, text->chars.count ? " " : "");
        text_add_modified_utf8(text, words.at, length);
        words.at += MIN(length + 1, body_size(&words));
    }
}

static bool read_process(struct outliner *outliner, struct chunk_place chunk)
{
    struct recorded_process *process = &outliner->recording->process;
    struct error *error = outliner->error;
    if (!recording_read_sealed(outliner->recording, chunk, &outliner->payload, error))
        return false;
    struct body body = body_of(outliner->payload.at, chunk.size);
    process->pid = body_small_number(&body);
    process->parent = body_small_number(&body);
    uint64_t flags = body_number(&body);
    process->forked = flags & HFR_PROCESS_FORKED;
    process->redacted = flags & HFR_PROCESS_REDACTED;
    process->clock = body_number(&body) ? HFR_CLOCK_COUNTER : HFR_CLOCK_MONOTONIC;
    process->start_ticks = body_number(&body);
    process->start_nanoseconds = body_number(&body);
    process->start_since_1970 = body_number(&body);
    add_words(&process->runtime, body_string(&body));
    add_words(&process->language, body_string(&body));
    add_words(&process->command, body_string(&body));
    outliner->has_process = true;
    return (!body.damaged || fail_chunk(outliner, chunk, "the process's description is damaged")) &&
           text_check(&process->runtime, error) && text_check(&process->language, error) &&
           text_check(&process->command, error);
}

/* One that has been used again since its header was read is sealed further on, and is left out. */
static bool add_open_block(struct outliner *outliner, block_places *places,
                           struct block_place place)
{
    struct recording *recording = outliner->recording;
    u8_array *copies = &recording->open_blocks;
    struct hfr_block after;
    place.copy = copies->count;
    if (!array_resize(copies, place.copy + place.chunk.size, outliner->error) ||
        !source_read(recording->source, place.chunk.offset, copies->at + place.copy,
                     place.chunk.size, outliner->error) ||
        !source_read(recording->source, place.chunk.offset, &after, sizeof after, outliner->error))
        return false;
    return after.commit >> 32 != place.sequence || after.thread != place.thread ||
           after.ticks != place.ticks || array_push(places, outliner->error, place);
}

/* The block has `room` bytes from `at`. */
static bool add_block(struct outliner *outliner, struct chunk_place chunk, uint64_t at,
                      uint32_t room, enum hfr_purpose purpose, bool sealed)
{
    struct hfr_block block;
    if (!peek(outliner, chunk, at, &block, sizeof block))
        return false;
    uint64_t size = sizeof block + (uint32_t)block.commit;
    uint32_t sequence = (uint32_t)(block.commit >> 32);
    if (sealed ? size != room || !sequence : size > room)
        return fail_chunk(outliner, chunk, "a block's size does not fit its chunk");
    struct recording *recording = outliner->recording;
    block_places *places =
        purpose == HFR_FOR_DEFINITIONS ? &recording->definitions : &recording->events;
    struct block_place place = {.chunk = {chunk.offset + at, (uint32_t)size, chunk.checksum},
                                .ticks = block.ticks,
                                .ring = purpose == HFR_FOR_RECENT_EVENTS ? chunk.offset : 0,
                                .thread = block.thread,
                                .sequence = sequence,
                                .lost = block.lost,
                                .sealed = sealed};
    return !sequence || (sealed || place.ring ? array_push(places, outliner->error, place)
                                              : add_open_block(outliner, places, place));
}

static bool add_ring(struct outliner *outliner, struct chunk_place chunk)
{
    struct hfr_ring ring;
    if (!peek(outliner, chunk, 0, &ring, sizeof ring))
        return false;
    if (ring.purpose < HFR_FOR_DEFINITIONS || ring.purpose > HFR_FOR_RECENT_EVENTS) {
        outliner->recording->unknown_chunks++;
        return true;
    }
    if (ring.first_block < sizeof ring || ring.block_size < sizeof(struct hfr_block) ||
        ring.first_block + (uint64_t)ring.block_count * ring.block_size > chunk.size)
        return fail_chunk(outliner, chunk, "a ring's blocks do not fit its chunk");
    for (uint64_t i = 0; i < ring.block_count; i++)
        if (!add_block(outliner, chunk, ring.first_block + i * ring.block_size, ring.block_size,
                       ring.purpose, false))
            return false;
    return true;
}

static bool add_heap_chunk(struct outliner *outliner, struct chunk_place chunk, uint16_t kind)
{
    struct recording *recording = outliner->recording;
    struct error *error = outliner->error;
    struct hfr_heap_header header;
    if (!peek(outliner, chunk, 0, &header, sizeof header) ||
        (kind != HFR_HEAP_PART &&
         !recording_read_sealed(recording, chunk, &outliner->payload, error)))
        return false;
    uint32_t index = map_get(&outliner->snapshot_by_number, header.snapshot);
    if (kind == HFR_HEAP_BEGIN && index == NONE) {
        struct body body =
            body_of(outliner->payload.at + sizeof header, chunk.size - sizeof header);
        return map_put(&outliner->snapshot_by_number, header.snapshot,
                       (uint32_t)recording->snapshots.count, error) &&
               array_push(&recording->snapshots, error,
                          (struct stored_snapshot){.ticks = body_number(&body)});
    }
    struct stored_snapshot *snapshot = index == NONE ? NULL : &recording->snapshots.at[index];
    if (!snapshot || kind == HFR_HEAP_BEGIN || snapshot->whole ||
        header.sequence != snapshot->parts.count + 1)
        return fail_chunk(outliner, chunk, "a snapshot's chunks are out of order");
    snapshot->whole = kind == HFR_HEAP_END;
    return snapshot->whole || array_push(&snapshot->parts, error, chunk);
}

static bool add_chunk(struct outliner *outliner, uint16_t kind, struct chunk_place chunk)
{
    struct recording *recording = outliner->recording;
    if (outliner->has_process == (kind == HFR_PROCESS))
        return fail_chunk(outliner, chunk, "only the first chunk describes the process, and must");
    switch (kind) {
    case HFR_PROCESS:
        return read_process(outliner, chunk);
    case HFR_STATUS:
        outliner->has_status = true;
        return peek(outliner, chunk, 0, &recording->status, sizeof recording->status);
    case HFR_DEFINITIONS:
        return add_block(outliner, chunk, 0, chunk.size, HFR_FOR_DEFINITIONS, true);
    case HFR_EVENTS:
        return add_block(outliner, chunk, 0, chunk.size, HFR_FOR_EVENTS, true);
    case HFR_RING:
        return add_ring(outliner, chunk);
    case HFR_HEAP_BEGIN:
    case HFR_HEAP_PART:
    case HFR_HEAP_END:
        return add_heap_chunk(outliner, chunk, kind);
    default:
        recording->unknown_chunks++;
        return true;
    }
}

static bool is_sound(const struct hfr_chunk_header *header)
{
    return header->size <= HFR_LARGEST_CHUNK &&
           checksum_add(0, header, offsetof(struct hfr_chunk_header, header_checksum)) ==
               header->header_checksum;
}

/* A ring has no checksum, but a block's records never end in many zeros. A block's size is stored
 * after its records and lies before them, so this holds in a copy of a ring that is in use too. */
static bool ring_was_zeroed(const uint8_t *bytes, size_t size)
{
    struct hfr_ring ring = {0};
    size_t zeros = size - trailing_zeros(bytes, size);
    memcpy(&ring, bytes, MIN(size, sizeof ring));
    if (zeros <= ring.first_block || !ring.block_size)
        return false;
    size_t at = zeros - 1 - (zeros - 1 - ring.first_block) % ring.block_size;
    struct hfr_block block = {0};
    memcpy(&block, bytes + at, MIN(size - at, sizeof block));
    return (uint32_t)block.commit >= LONGEST_ZERO_ENDING &&
           at + sizeof block + (uint32_t)block.commit >= zeros + LONGEST_ZERO_ENDING;
}

/* Chunks may well end in zeros, so their checksums decide. Damage before the tail is left for
 * `recording_open` to report. */
bool recording_find_end(const struct source *source, uint64_t *end, struct error *error)
{
    SCOPED(cursor_free) struct cursor cursor;
    uint64_t tail = 0;
    cursor_init(&cursor, source);
    *end = source->size;
    if (!source_find_tail(source, TAIL_TEXT, &tail, error))
        return false;
    uint64_t at = sizeof(struct hfr_file_header);
    while (tail < source->size && at < tail && source->size - at >= CHUNK_HEADER_SIZE) {
        struct hfr_chunk_header header;
        cursor_seek(&cursor, at, source->size);
        const uint8_t *bytes = cursor_take(&cursor, sizeof header, error);
        if (!bytes)
            return false;
        memcpy(&header, bytes, sizeof header);
        uint64_t next = at + sizeof header + round_up(header.size, HFR_ALIGNMENT);
        if (!is_sound(&header) && at + sizeof header > tail &&
            source->size - tail >= SHORTEST_DOUBTFUL_END)
            break;
        if (!is_sound(&header) || next > source->size)
            return true;
        struct chunk_place chunk = {at + sizeof header, header.size, header.checksum};
        if (header.size && chunk.offset + chunk.size > tail) {
            if (!(bytes = cursor_take(&cursor, header.size, error)))
                return false;
            if (header.flags & HFR_CHUNK_OPEN
                    ? header.kind == HFR_RING && ring_was_zeroed(bytes, chunk.size)
                    : checksum_add(0, bytes, chunk.size) != chunk.checksum)
                break;
        }
        at = next;
    }
    *end = tail < source->size ? MIN(at, source->size) : source->size;
    return true;
}

/* Past the length in the status, a writer may have died in the middle of anything. */
static bool read_chunks(struct outliner *outliner)
{
    struct recording *recording = outliner->recording;
    const struct source *source = recording->source;
    for (uint64_t at = recording->whole_to; source->size - at >= CHUNK_HEADER_SIZE;) {
        struct hfr_chunk_header header;
        if (!peek(outliner, (struct chunk_place){at, .size = sizeof header}, 0, &header,
                  sizeof header))
            return false;
        struct chunk_place chunk = {at + sizeof header, header.size, header.checksum};
        if (!is_sound(&header))
            return (outliner->has_status && at >= recording->status.length) ||
                   fail_chunk(outliner, chunk, "a chunk's header is damaged");
        at = chunk.offset + round_up(chunk.size, HFR_ALIGNMENT);
        if (at > source->size)
            break;
        if (!add_chunk(outliner, header.kind, chunk))
            return false;
        recording->whole_to = at;
    }
    return true;
}

/* A block that was sealed before its ring was read may lie past the size that the file had. */
static bool read_new_chunks(struct outliner *outliner)
{
    struct recording *recording = outliner->recording;
    const struct source *source = recording->source;
    struct stat now;
    if (source->plain_fd != source->file_fd || fstat(source->file_fd, &now) != 0 ||
        now.st_size <= source->opened.st_size)
        return true;
    recording->grown = *source;
    recording->grown.size = (uint64_t)now.st_size - source->start;
    recording->source = outliner->cursor.source = &recording->grown;
    return read_chunks(outliner);
}

static bool read_file_header(struct outliner *outliner)
{
    const struct source *source = outliner->recording->source;
    struct hfr_file_header header;
    if (source->size < sizeof header)
        return fail_corrupt(source, source->size, outliner->error, "the file ends in its header");
    if (!source_read(source, 0, &header, sizeof header, outliner->error))
        return false;
    if (memcmp(header.magic, HFR_MAGIC, sizeof header.magic) != 0)
        return fail(outliner->error, "%s: not a Holdfast recording", source->name);
    outliner->recording->whole_to = sizeof header;
    return header.version == HFR_VERSION ||
           fail(
               outliner->error,
               "%s: the recording has version %u of the format, and this Holdfast reads version %u",
               source->name, header.version, HFR_VERSION);
}

static bool in_one_stream(const struct block_place *a, const struct block_place *b)
{
    return a->ring == b->ring && a->thread == b->thread;
}

static int by_stream(const void *left, const void *right)
{
    const struct block_place *a = left;
    const struct block_place *b = right;
    if (!in_one_stream(a, b))
        return a->ring != b->ring ? COMPARE(a->ring, b->ring) : COMPARE(a->thread, b->thread);
    if (a->sequence != b->sequence)
        return COMPARE(a->sequence, b->sequence);
    return a->sealed != b->sealed ? COMPARE(b->sealed, a->sealed)
                                  : COMPARE(a->chunk.offset, b->chunk.offset);
}

/* A writer that dies just after sealing a block leaves it in its open chunk too. */
static bool order_blocks(const struct outliner *outliner, block_places *blocks, uint64_t *missing)
{
    array_sort(blocks, by_stream);
    size_t kept = 0;
    for (size_t i = 0; i < blocks->count; i++) {
        const struct block_place *block = &blocks->at[i];
        uint32_t previous =
            kept && in_one_stream(block, &blocks->at[kept - 1]) ? blocks->at[kept - 1].sequence : 0;
        if (block->sequence == previous && block->sealed)
            return fail_chunk(outliner, block->chunk, "two sealed blocks have one number");
        if (block->sequence == previous)
            continue;
        *missing += block->ring ? 0 : block->sequence - previous - 1;
        blocks->at[kept++] = *block;
    }
    blocks->count = kept;
    return true;
}

bool recording_open(struct recording *recording, const struct source *source, struct error *error)
{
    SCOPED(outliner_free) struct outliner outliner = {.recording = recording, .error = error};
    recording->source = source;
    cursor_init(&outliner.cursor, source);
    if (!read_file_header(&outliner) || !read_chunks(&outliner) || !read_new_chunks(&outliner))
        return false;
    if (!outliner.has_status)
        return fail_corrupt(source, recording->whole_to, error,
                            "the recording ends before its process and state are given");
    recording->cut = recording->whole_to < recording->status.length;
    return order_blocks(&outliner, &recording->definitions, &(uint64_t){0}) &&
           order_blocks(&outliner, &recording->events, &recording->missing_blocks);
}

void recording_free(struct recording *recording)
{
    text_free(&recording->process.runtime);
    text_free(&recording->process.language);
    text_free(&recording->process.command);
    array_free(&recording->definitions);
    array_free(&recording->events);
    array_free(&recording->open_blocks);
    for (size_t i = 0; i < recording->snapshots.count; i++)
        array_free(&recording->snapshots.at[i].parts);
    array_free(&recording->snapshots);
}

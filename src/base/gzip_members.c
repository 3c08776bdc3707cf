/* Nothing says where members begin, so each place that looks like the first one's header is taken
 * for one, and the four bytes before it for the size of the last. Inflating then proves both. */
#include "base/bytes.h"
#include "base/resident.h"
#include "base/unpacking.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define HEADER_SIZE 10
#define FLAGS_OFFSET 3
#define SIZE_SIZE 4
#define LARGEST_MEMBER (16 * MIB)
#define SMALLEST_MEAN (4 * KIB) /* of the members as they are packed, which bounds their list */
#define SCAN_SIZE MIB

struct gzip_member {
    uint64_t packed_offset;
    uint64_t offset; /* until they are added up, the size of the one before */
};

typedef ARRAY(struct gzip_member) member_list;

struct inflater {
    u8_array bytes;
    member_list found;
    struct decoder decoder;
};

struct inflation {
    struct source *source;
    struct progress *progress;
    int copy_fd;
    uint8_t header[HEADER_SIZE];
    uint64_t first_scan;
    member_list members; /* and then the end */
    ARRAY(struct inflater) workers;
};

static void inflation_free(struct inflation *inflation)
{
    for (size_t i = 0; i < inflation->workers.count; i++) {
        array_free(&inflation->workers.at[i].bytes);
        array_free(&inflation->workers.at[i].found);
        decoder_close(&inflation->workers.at[i].decoder);
    }
    array_free(&inflation->workers);
    array_free(&inflation->members);
}

/* The serial way finds any fault again, and has the words for it. */
static bool give_up(struct error *error)
{
    return fail(error, "not so simple");
}

static uint32_t size_before(const uint8_t *bytes)
{
    return load_le32(bytes - SIZE_SIZE);
}

static bool find_headers(void *context, unsigned worker, size_t index, struct error *error)
{
    const struct inflation *inflation = context;
    struct inflater *own = &inflation->workers.at[worker];
    const uint8_t *header = inflation->header;
    uint64_t start = (inflation->first_scan + index) * SCAN_SIZE;
    ssize_t got = resident_pread(inflation->source->file_fd, own->bytes.at,
                                 SCAN_SIZE + SIZE_SIZE + HEADER_SIZE - 1, start);
    const uint8_t *end = own->bytes.at + MAX(got, 0) - (HEADER_SIZE - 1);
    for (const uint8_t *at = own->bytes.at + SIZE_SIZE;
         at < end && (at = memchr(at, header[0], (size_t)(end - at))); at++)
        if (memcmp(at, header, FLAGS_OFFSET) == 0 &&
            memcmp(at + FLAGS_OFFSET + 1, header + FLAGS_OFFSET + 1,
                   HEADER_SIZE - FLAGS_OFFSET - 1) == 0 &&
            !array_push(
                &own->found, error,
                (struct gzip_member){start + (uint64_t)(at - own->bytes.at), size_before(at)}))
            return false;
    return own->found.count <= start / SMALLEST_MEAN + LARGEST_MEMBER / KIB || give_up(error);
}

static bool gather_members(struct inflation *inflation, uint64_t end_scan, unsigned threads,
                           struct error *error)
{
    if (!parallel_for(threads, end_scan - inflation->first_scan, find_headers, inflation, error))
        return false;
    inflation->first_scan = end_scan;
    for (size_t i = 0; i < inflation->workers.count; i++) {
        member_list *found = &inflation->workers.at[i].found;
        if (!array_append(&inflation->members, found->at, found->count, error))
            return false;
        found->count = 0;
    }
    return inflation->members.count > 1 || give_up(error);
}

static bool find_members(struct inflation *inflation, unsigned threads, struct error *error)
{
    int fd = inflation->source->file_fd;
    uint64_t packed_size = (uint64_t)inflation->source->opened.st_size;
    uint64_t scans = packed_size / SCAN_SIZE + 1;
    member_list *members = &inflation->members;
    uint8_t last[SIZE_SIZE];
    if (pread(fd, inflation->header, HEADER_SIZE, 0) != HEADER_SIZE ||
        pread(fd, last, SIZE_SIZE, (off_t)packed_size - SIZE_SIZE) != SIZE_SIZE)
        return give_up(error);
    if (!array_push(members, error, (struct gzip_member){0}) ||
        !gather_members(inflation, MIN(scans, LARGEST_MEMBER / SCAN_SIZE), threads, error) ||
        !gather_members(inflation, scans, threads, error) ||
        !array_push(members, error,
                    (struct gzip_member){packed_size, size_before(last + SIZE_SIZE)}))
        return false;
    array_sort(members, compare_u64);
    for (size_t i = 1; i < members->count; i++) {
        if (members->at[i].offset > LARGEST_MEMBER)
            return give_up(error);
        members->at[i].offset += members->at[i - 1].offset;
    }
    return members->at[members->count - 1].offset - 1 < MAX_UNPACKED_SIZE || give_up(error);
}

/* The last that begins at or before the offset. */
static const struct gzip_member *member_at(const member_list *members, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = members->count - 1; high - low > 1;)
        *(members->at[(low + high) / 2].offset <= offset ? &low : &high) = (low + high) / 2;
    return &members->at[low];
}

static bool inflate_exactly(struct inflater *own, uint8_t *bytes, size_t size, struct error *error)
{
    size_t got = 0;
    return decoder_read(&own->decoder, bytes, size, &got, error) && (got == size || give_up(error));
}

/* Each member ends in one chunk, whose task has inflated it from its start and so can check it. */
static bool inflate_chunk(void *context, unsigned worker, size_t index, struct error *error)
{
    const struct inflation *inflation = context;
    struct source *source = inflation->source;
    struct inflater *own = &inflation->workers.at[worker];
    const struct gzip_member *last = &inflation->members.at[inflation->members.count - 1];
    uint64_t start = index * CHUNK_SIZE;
    uint64_t end = MIN(start + CHUNK_SIZE, last->offset);
    const struct gzip_member *member =
        index ? member_at(&inflation->members, start) : inflation->members.at;
    decoder_seek_member(&own->decoder, member->packed_offset);
    for (uint64_t at = member->offset; at < start; at += CHUNK_SIZE)
        if (!inflate_exactly(own, own->bytes.at, MIN(start - at, CHUNK_SIZE), error))
            return false;
    decoder_tell(&own->decoder, &source->seek_points.at[index]);
    for (uint64_t at = start; member < last && member->offset <= end; member++) {
        uint64_t stop = MIN(member[1].offset, end);
        if (!inflate_exactly(own, own->bytes.at + (at - start), stop - at, error))
            return false;
        at = stop;
        if (stop < member[1].offset)
            break;
        if (!decoder_end_member(&own->decoder) ||
            decoder_packed_offset(&own->decoder) != member[1].packed_offset)
            return give_up(error);
        decoder_seek_member(&own->decoder, member[1].packed_offset);
    }
    progress_advance(inflation->progress, end - start);
    return write_unpacked(inflation->copy_fd, own->bytes.at, end - start, start) || give_up(error);
}

static bool inflate_members(struct inflation *inflation, unsigned threads, struct error *error)
{
    struct source *source = inflation->source;
    if (!array_resize(&inflation->workers, threads, error))
        return false;
    for (struct inflater *own = inflation->workers.at; own < inflation->workers.at + threads; own++)
        if (!array_reserve(&own->bytes, CHUNK_SIZE, error) ||
            !decoder_open(&own->decoder, source->name, source->file_fd, true, error) ||
            (!own->decoder.gzip && !give_up(error)))
            return false;
    progress_begin(inflation->progress, "finding the gzip members", 0);
    if (!find_members(inflation, threads, error))
        return false;
    source->copy_size = inflation->members.at[inflation->members.count - 1].offset;
    size_t chunks = (source->copy_size + CHUNK_SIZE - 1) / CHUNK_SIZE;
    progress_begin(inflation->progress, "unpacking the members", source->copy_size);
    return array_resize(&source->seek_points, chunks, error) &&
           parallel_for(threads, chunks, inflate_chunk, inflation, error);
}

bool unpack_gzip_members(struct source *source, int copy_fd, struct work *work, bool *done,
                         struct error *error)
{
    SCOPED(inflation_free)
    struct inflation inflation = {source, &work->progress, .copy_fd = copy_fd};
    if ((*done = inflate_members(&inflation, work->threads, error)))
        return true;
    array_free(&source->seek_points);
    return !error_is_memory(error) &&
           (ftruncate(copy_fd, 0) == 0 ||
            fail(error, "%s: cannot empty its temporary copy: %s", source->name, strerror(errno)));
}

/* Reads a file, a pipe or another stream from front to back, unpacking it if it is gzip or zstd.
 * Other packings are passed on as they are, for base/archive.c.
 *
 * Text before packed data is dropped. Text or zeros at its end are in doubt: they may follow the
 * data, or stand where the rest of it should be, and would then unpack to rubbish. So the end of
 * the input is always held back until more has come, and a doubtful end is used only as far as it
 * cannot mislead. */
#pragma once

#include "base/array.h"
#include "base/wrapping.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

/* Gives up to `size` bytes. `*got` is 0 only at the end. */
typedef bool stream_reader(void *stream, uint8_t *bytes, size_t size, size_t *got,
                           struct error *error);

/* All that is needed to go on inflating from the middle of a gzip file. */
struct seek_point {
    uint64_t packed_offset;
    struct inflate_state state;
};

struct decoder {
    const char *name;
    int fd;
    bool seekable;
    stream_reader *read; /* or NULL, to read `fd` */
    void *stream;
    enum packing packing;
    size_t start;           /* of the packed data, after any text */
    uint64_t declared_size; /* the least that it unpacks to, if its header says; or 0 */

    u8_array input;
    size_t used;           /* of `input` */
    size_t usable;         /* the rest of `input` is held back */
    uint64_t zeros;        /* that follow `input`, and were counted and not stored */
    uint64_t input_offset; /* of the byte after those */
    bool input_ended;

    struct inflate_state *gzip;
    ZSTD_DStream *zstd;
    bool zstd_ended;
};

/* Tells the packing from the first bytes. The descriptor stays the caller's. */
bool decoder_open(struct decoder *decoder, const char *name, int fd, bool seekable,
                  struct error *error);
bool decoder_open_stream(struct decoder *decoder, const char *name, stream_reader *read,
                         void *stream, struct error *error);
void decoder_close(struct decoder *decoder);

/* `*got` is less than `size` only at the end. A stream that was cut short simply ends early. */
bool decoder_read(struct decoder *decoder, uint8_t *bytes, size_t size, size_t *got,
                  struct error *error);

/* Whether the last bytes that it passed on may not be packed data. */
bool decoder_gave_doubtful_end(const struct decoder *decoder);

/* For a seekable file that it does not unpack. */
void decoder_move_to(struct decoder *decoder, uint64_t packed_offset);

/* For seekable gzip only. */
void decoder_tell(const struct decoder *decoder, struct seek_point *point);
void decoder_seek(struct decoder *decoder, const struct seek_point *point);
void decoder_seek_member(struct decoder *decoder, uint64_t packed_offset);

/* Whether the member that is being read has no more bytes, and has a right checksum. */
bool decoder_end_member(struct decoder *decoder);

static inline uint64_t decoder_packed_offset(const struct decoder *decoder)
{
    return decoder->input_offset - decoder->zeros - (decoder->input.count - decoder->used);
}

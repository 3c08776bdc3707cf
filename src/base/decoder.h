/* Reads a file or a pipe from front to back, unpacking it if it is gzip or zstd. */
#pragma once

#include "base/array.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

enum packing { PACKING_NONE, PACKING_GZIP, PACKING_ZSTD };

/* All that is needed to go on inflating from the middle of a gzip file. */
struct seek_point {
    uint64_t packed_offset;
    struct inflate_state state;
};

struct decoder {
    const char *name;
    int fd;
    bool seekable;
    enum packing packing;
    uint64_t declared_size; /* the least that it unpacks to, if its header says; or 0 */

    u8_array input;
    size_t used;           /* of `input` */
    uint64_t input_offset; /* of the byte after `input` */
    bool input_ended;

    struct inflate_state *gzip;
    ZSTD_DStream *zstd;
};

/* Tells the packing from the first bytes. The descriptor stays the caller's. */
bool decoder_open(struct decoder *decoder, const char *name, int fd, bool seekable,
                  struct error *error);
void decoder_close(struct decoder *decoder);

/* `*got` is less than `size` only at the end. A stream that was cut short simply ends early. */
bool decoder_read(struct decoder *decoder, uint8_t *bytes, size_t size, size_t *got,
                  struct error *error);

/* For seekable gzip only. */
void decoder_tell(const struct decoder *decoder, struct seek_point *point);
void decoder_seek(struct decoder *decoder, const struct seek_point *point);
void decoder_seek_member(struct decoder *decoder, uint64_t packed_offset);

/* Whether the member that is being read has no more bytes, and has a right checksum. */
bool decoder_end_member(struct decoder *decoder);

static inline uint64_t decoder_packed_offset(const struct decoder *decoder)
{
    return decoder->input_offset - (decoder->input.count - decoder->used);
}

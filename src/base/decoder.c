#include "base/decoder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd_errors.h>

#define INPUT_SIZE (256 * KIB)

/* ISA-L cannot resume in the middle of a gzip header, so this much is kept ahead of it. */
#define INPUT_RESERVE (64 * KIB)

#define LARGEST_ZSTD_WINDOW_LOG 31 /* what `zstd --long=31` uses */

/* Of a run of zeros, this many are stored: a zstd block, which may be all zeros, and some more. */
#define ZEROS_STORED (132 * KIB)
#define LONGEST_ZERO_RUN (256 * MIB)

static size_t waiting(const struct decoder *decoder)
{
    return decoder->usable - decoder->used;
}

static bool read_input(struct decoder *decoder, uint8_t *bytes, size_t size, size_t *got,
                       struct error *error)
{
    if (decoder->read)
        return decoder->read(decoder->stream, bytes, size, got, error);
    ssize_t result = 0;
    do {
        result = decoder->seekable ? pread(decoder->fd, bytes, size, (off_t)decoder->input_offset)
                                   : read(decoder->fd, bytes, size);
    } while (result < 0 && errno == EINTR);
    *got = (size_t)MAX(result, 0);
    return result >= 0 || fail(error, "%s: cannot read at offset %" PRIu64 ": %s", decoder->name,
                               decoder->input_offset, strerror(errno));
}

/* The zeros of tar and 7-Zip are their own, and the formats know where a plain dump ends. */
static bool doubts_end(const struct decoder *decoder)
{
    return decoder->packing != PACKING_NONE && decoder->packing < PACKING_7Z;
}

static bool read_more(struct decoder *decoder, struct error *error)
{
    u8_array *input = &decoder->input;
    size_t got = 0;
    if (!array_reserve(input, input->count + INPUT_SIZE, error) ||
        !read_input(decoder, input->at + input->count, INPUT_SIZE, &got, error))
        return false;
    uint8_t *fresh = input->at + input->count;
    decoder->input_ended = !got;
    decoder->input_offset += got;
    if (doubts_end(decoder) && trailing_zeros(fresh, got) == got &&
        (decoder->zeros || trailing_zeros(input->at, input->count) >= ZEROS_STORED)) {
        decoder->zeros += got;
        return true;
    }
    size_t zeros = decoder->zeros;
    if (zeros > LONGEST_ZERO_RUN)
        return fail(error, "%s: corrupt %s data before offset %" PRIu64 ": a long run of zeros",
                    decoder->name, packing_name(decoder->packing), decoder->input_offset - got);
    if (zeros) {
        if (!array_reserve(input, input->count + zeros + got, error))
            return false;
        memmove(input->at + input->count + zeros, input->at + input->count, got);
        memset(input->at + input->count, 0, zeros);
    }
    input->count += zeros + got;
    decoder->zeros = 0;
    return true;
}

/* So these get a few doubtful bytes, which is safe: they unpack a block whole or not at all. */
static bool may_end_in_zeros(const struct decoder *decoder)
{
    return decoder->packing == PACKING_BZIP2 || decoder->packing == PACKING_LZ4;
}

/* Where the zeros or text at the end of the input begin, if there are enough to be in doubt. */
static size_t doubtful_from(const struct decoder *decoder)
{
    const u8_array *input = &decoder->input;
    size_t end = input->count - trailing_zeros(input->at, input->count);
    if (!decoder->input_ended)
        return end - MIN(end, LONGEST_STRAY_TEXT);
    size_t text = trailing_text(input->at, end);
    if (decoder->packing == PACKING_XZ) {
        /* It ends with these letters, and libarchive lets nothing follow them. */
        const uint8_t *mark = memmem(input->at + end - text, text, "YZ", 2);
        if (mark)
            return (size_t)(mark + 2 - input->at);
    }
    if (text >= SHORTEST_DOUBTFUL_END && decoder->packing != PACKING_ZIP) /* which has a comment */
        end -= text + trailing_zeros(input->at, end - text);
    if (may_end_in_zeros(decoder))
        return MIN(end + SHORTEST_DOUBTFUL_END, input->count);
    return input->count - end >= SHORTEST_DOUBTFUL_END ? end : input->count;
}

static void hold_back(struct decoder *decoder)
{
    decoder->usable =
        MAX(doubts_end(decoder) ? doubtful_from(decoder) : decoder->input.count, decoder->used);
}

static bool top_up(struct decoder *decoder, struct error *error)
{
    u8_array *input = &decoder->input;
    if (decoder->input_ended || waiting(decoder) >= INPUT_RESERVE)
        return true;
    input->count -= decoder->used;
    memmove(input->at, input->at + decoder->used, input->count);
    decoder->usable -= decoder->used;
    decoder->used = 0;
    while (!decoder->input_ended && waiting(decoder) < INPUT_RESERVE) {
        if (!read_more(decoder, error))
            return false;
        if (!decoder->zeros || decoder->input_ended)
            hold_back(decoder);
    }
    return true;
}

static bool only_doubt_is_left(const struct decoder *decoder)
{
    return decoder->input_ended && !waiting(decoder);
}

bool decoder_gave_doubtful_end(const struct decoder *decoder)
{
    const u8_array *input = &decoder->input;
    return may_end_in_zeros(decoder) && only_doubt_is_left(decoder) &&
           (decoder->usable < input->count ||
            trailing_zeros(input->at, input->count) >= SHORTEST_DOUBTFUL_END);
}

static bool gzip_member_comes_next(const struct decoder *decoder)
{
    return waiting(decoder) >= 2 && memcmp(decoder->input.at + decoder->used, "\x1f\x8b", 2) == 0;
}

static void begin_gzip_member(struct inflate_state *state)
{
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
}

static bool begin(struct decoder *decoder, struct error *error)
{
    if (!array_reserve(&decoder->input, INPUT_SIZE + 2 * INPUT_RESERVE, error) ||
        !top_up(decoder, error))
        return false;
    decoder->packing = packing_of(decoder->input.at, decoder->input.count, &decoder->start);
    decoder->used = decoder->start;
    hold_back(decoder);
    if (decoder->packing == PACKING_GZIP) {
        if (!(decoder->gzip = calloc(1, sizeof *decoder->gzip)))
            return fail_memory(error);
        begin_gzip_member(decoder->gzip);
    } else if (decoder->packing == PACKING_ZSTD) {
        if (!(decoder->zstd = ZSTD_createDStream()))
            return fail_memory(error);
        ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW_LOG);
        uint64_t size = ZSTD_getFrameContentSize(decoder->input.at + decoder->used,
                                                 decoder->input.count - decoder->used);
        decoder->declared_size = size < ZSTD_CONTENTSIZE_ERROR ? size : 0;
    }
    return true;
}

bool decoder_open(struct decoder *decoder, const char *name, int fd, bool seekable,
                  struct error *error)
{
    *decoder = (struct decoder){.name = name, .fd = fd, .seekable = seekable};
    return begin(decoder, error);
}

bool decoder_open_stream(struct decoder *decoder, const char *name, stream_reader *read,
                         void *stream, struct error *error)
{
    *decoder = (struct decoder){.name = name, .fd = -1, .read = read, .stream = stream};
    return begin(decoder, error);
}

void decoder_close(struct decoder *decoder)
{
    array_free(&decoder->input);
    free(decoder->gzip);
    ZSTD_freeDStream(decoder->zstd);
    *decoder = (struct decoder){0};
}

static bool fail_packing(const struct decoder *decoder, const char *cause, struct error *error)
{
    return fail(error, "%s: corrupt %s data before offset %" PRIu64 ": %s", decoder->name,
                packing_name(decoder->packing), decoder_packed_offset(decoder), cause);
}

static bool step_gzip(struct decoder *decoder, uint8_t *bytes, size_t size, size_t *made,
                      struct error *error)
{
    struct inflate_state *state = decoder->gzip;
    if (state->block_state == ISAL_BLOCK_FINISH) {
        /* Like gzip itself, ignore padding after the last member. */
        if (!gzip_member_comes_next(decoder))
            return true;
        begin_gzip_member(state);
    }
    /* All the data has come, so what is in doubt is the rest of the checksum and size. */
    if (state->block_state == ISAL_CHECKSUM_CHECK && only_doubt_is_left(decoder))
        decoder->usable = decoder->input.count;
    state->next_in = decoder->input.at + decoder->used;
    state->avail_in = (uint32_t)waiting(decoder);
    state->next_out = bytes;
    state->avail_out = (uint32_t)MIN(size, GIB);
    int status = isal_inflate(state);
    decoder->used = decoder->usable - state->avail_in;
    *made = (size_t)(state->next_out - bytes);
    return status >= 0 ||
           fail_packing(decoder,
                        status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "cannot inflate",
                        error);
}

static bool step_zstd(struct decoder *decoder, void *bytes, size_t size, size_t *made,
                      struct error *error)
{
    /* A block is unpacked whole or not at all, so trying what is in doubt makes no rubbish. */
    bool doubtful = only_doubt_is_left(decoder) && decoder->usable < decoder->input.count;
    ZSTD_inBuffer in = {decoder->input.at, doubtful ? decoder->input.count : decoder->usable,
                        decoder->used};
    ZSTD_outBuffer out = {bytes, size, 0};
    size_t status = decoder->zstd_ended ? 0 : ZSTD_decompressStream(decoder->zstd, &out, &in);
    decoder->used = in.pos;
    decoder->usable = MAX(decoder->usable, decoder->used);
    *made = out.pos;
    bool is_short_end = decoder->input_ended && waiting(decoder) < SHORTEST_DOUBTFUL_END &&
                        ZSTD_getErrorCode(status) == ZSTD_error_prefix_unknown;
    decoder->zstd_ended |= ZSTD_isError(status) && (doubtful || is_short_end);
    return !ZSTD_isError(status) || decoder->zstd_ended ||
           fail_packing(decoder, ZSTD_getErrorName(status), error);
}

static bool step(struct decoder *decoder, uint8_t *bytes, size_t size, size_t *made,
                 struct error *error)
{
    if (decoder->gzip)
        return step_gzip(decoder, bytes, size, made, error);
    if (decoder->zstd)
        return step_zstd(decoder, bytes, size, made, error);
    *made = MIN(size, waiting(decoder));
    memcpy(bytes, decoder->input.at + decoder->used, *made);
    decoder->used += *made;
    return true;
}

bool decoder_read(struct decoder *decoder, uint8_t *bytes, size_t size, size_t *got,
                  struct error *error)
{
    for (*got = 0; *got < size;) {
        size_t made = 0;
        uint64_t before = decoder_packed_offset(decoder);
        enum isal_block_state state_before = decoder->gzip ? decoder->gzip->block_state : 0;
        if (!top_up(decoder, error) || !step(decoder, bytes + *got, size - *got, &made, error))
            return false;
        *got += made;
        bool moved_on = decoder->gzip && decoder->gzip->block_state != state_before;
        if (!made && !moved_on && decoder_packed_offset(decoder) == before)
            break;
    }
    return true;
}

void decoder_tell(const struct decoder *decoder, struct seek_point *point)
{
    point->packed_offset = decoder_packed_offset(decoder);
    point->state = *decoder->gzip;
    point->state.next_in = point->state.next_out = NULL;
}

void decoder_move_to(struct decoder *decoder, uint64_t packed_offset)
{
    if (packed_offset == decoder_packed_offset(decoder))
        return;
    decoder->input_offset = packed_offset;
    decoder->input.count = decoder->used = decoder->usable = decoder->zeros = 0;
    decoder->input_ended = false;
}

void decoder_seek(struct decoder *decoder, const struct seek_point *point)
{
    *decoder->gzip = point->state;
    decoder_move_to(decoder, point->packed_offset);
}

void decoder_seek_member(struct decoder *decoder, uint64_t packed_offset)
{
    begin_gzip_member(decoder->gzip);
    decoder_move_to(decoder, packed_offset);
}

bool decoder_end_member(struct decoder *decoder)
{
    struct error ignored;
    size_t made = 0;
    for (uint64_t before = UINT64_MAX; !made && decoder->gzip->block_state != ISAL_BLOCK_FINISH;) {
        if (before == decoder_packed_offset(decoder))
            return false;
        before = decoder_packed_offset(decoder);
        if (!top_up(decoder, &ignored) || !step_gzip(decoder, &(uint8_t){0}, 1, &made, &ignored))
            return false;
    }
    return !made;
}

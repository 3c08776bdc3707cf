#include "base/decoder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INPUT_SIZE (256 * KIB)

/* ISA-L cannot resume in the middle of a gzip header, so this much is kept ahead of it. */
#define INPUT_RESERVE (64 * KIB)

#define LARGEST_ZSTD_WINDOW_LOG 31 /* what `zstd --long=31` uses */

static size_t waiting(const struct decoder *decoder)
{
    return decoder->input.count - decoder->used;
}

static bool top_up(struct decoder *decoder, struct error *error)
{
    u8_array *input = &decoder->input;
    if (decoder->input_ended || waiting(decoder) >= INPUT_RESERVE)
        return true;
    memmove(input->at, input->at + decoder->used, waiting(decoder));
    input->count = waiting(decoder);
    decoder->used = 0;
    while (!decoder->input_ended && input->count < INPUT_RESERVE) {
        uint8_t *room = array_end(input);
        size_t size = INPUT_SIZE - input->count;
        ssize_t got = decoder->seekable
                          ? pread(decoder->fd, room, size, (off_t)decoder->input_offset)
                          : read(decoder->fd, room, size);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail(error, "%s: cannot read at offset %" PRIu64 ": %s", decoder->name,
                        decoder->input_offset, strerror(errno));
        decoder->input_ended = !got;
        input->count += (size_t)got;
        decoder->input_offset += (size_t)got;
    }
    return true;
}

static bool comes_next(const struct decoder *decoder, size_t skipped, const char *magic)
{
    return waiting(decoder) >= skipped + strlen(magic) &&
           memcmp(decoder->input.at + decoder->used + skipped, magic, strlen(magic)) == 0;
}

static bool gzip_member_comes_next(const struct decoder *decoder)
{
    return comes_next(decoder, 0, "\x1f\x8b");
}

static void begin_gzip_member(struct inflate_state *state)
{
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
}

bool decoder_open(struct decoder *decoder, const char *name, int fd, bool seekable,
                  struct error *error)
{
    *decoder = (struct decoder){.name = name, .fd = fd, .seekable = seekable};
    if (!array_reserve(&decoder->input, INPUT_SIZE, error) || !top_up(decoder, error))
        return false;
    /* pzstd begins with a skippable frame. */
    bool skippable = comes_next(decoder, 1, "\x2a\x4d\x18") && decoder->input.at[0] >> 4 == 5;
    if (gzip_member_comes_next(decoder)) {
        decoder->packing = PACKING_GZIP;
        if (!(decoder->gzip = calloc(1, sizeof *decoder->gzip)))
            return fail_memory(error);
        begin_gzip_member(decoder->gzip);
    } else if (skippable || comes_next(decoder, 0, "\x28\xb5\x2f\xfd")) {
        decoder->packing = PACKING_ZSTD;
        if (!(decoder->zstd = ZSTD_createDStream()))
            return fail_memory(error);
        ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW_LOG);
        uint64_t size = ZSTD_getFrameContentSize(decoder->input.at, decoder->input.count);
        decoder->declared_size = size < ZSTD_CONTENTSIZE_ERROR ? size : 0;
    }
    return true;
}

void decoder_close(struct decoder *decoder)
{
    array_free(&decoder->input);
    free(decoder->gzip);
    ZSTD_freeDStream(decoder->zstd);
    *decoder = (struct decoder){0};
}

static bool fail_packing(const struct decoder *decoder, const char *packing, const char *cause,
                         struct error *error)
{
    return fail(error, "%s: corrupt %s data before offset %" PRIu64 ": %s", decoder->name, packing,
                decoder_packed_offset(decoder), cause);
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
    state->next_in = decoder->input.at + decoder->used;
    state->avail_in = (uint32_t)waiting(decoder);
    state->next_out = bytes;
    state->avail_out = (uint32_t)MIN(size, GIB);
    int status = isal_inflate(state);
    decoder->used = decoder->input.count - state->avail_in;
    *made = (size_t)(state->next_out - bytes);
    return status >= 0 ||
           fail_packing(decoder, "gzip",
                        status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "cannot inflate",
                        error);
}

static bool step_zstd(struct decoder *decoder, void *bytes, size_t size, size_t *made,
                      struct error *error)
{
    ZSTD_inBuffer in = {decoder->input.at, decoder->input.count, decoder->used};
    ZSTD_outBuffer out = {bytes, size, 0};
    size_t status = ZSTD_decompressStream(decoder->zstd, &out, &in);
    decoder->used = in.pos;
    *made = out.pos;
    return !ZSTD_isError(status) || fail_packing(decoder, "zstd", ZSTD_getErrorName(status), error);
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
        bool inside_member = decoder->gzip && decoder->gzip->block_state != ISAL_BLOCK_FINISH;
        if (!top_up(decoder, error) || !step(decoder, bytes + *got, size - *got, &made, error))
            return false;
        *got += made;
        bool ended_member = inside_member && decoder->gzip->block_state == ISAL_BLOCK_FINISH;
        if (!made && !ended_member && decoder_packed_offset(decoder) == before)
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

static void move_to(struct decoder *decoder, uint64_t packed_offset)
{
    if (packed_offset == decoder_packed_offset(decoder))
        return;
    decoder->input_offset = packed_offset;
    decoder->input.count = decoder->used = 0;
    decoder->input_ended = false;
}

void decoder_seek(struct decoder *decoder, const struct seek_point *point)
{
    *decoder->gzip = point->state;
    move_to(decoder, point->packed_offset);
}

void decoder_seek_member(struct decoder *decoder, uint64_t packed_offset)
{
    begin_gzip_member(decoder->gzip);
    move_to(decoder, packed_offset);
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

#include "base/deflater.h"

#include <isa-l/igzip_lib.h>

struct deflater_state {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    uint8_t output[256 * KIB];
};

static bool begin(struct deflater *deflater, struct error *error)
{
    if (!array_resize(&deflater->state, 1, error))
        return false;
    struct deflater_state *state = deflater->state.at;
    isal_deflate_init(&state->stream);
    state->stream.gzip_flag = IGZIP_GZIP;
    state->stream.level = 1;
    state->stream.level_buf = state->tables;
    state->stream.level_buf_size = sizeof state->tables;
    return true;
}

bool deflater_add(struct deflater *deflater, const void *bytes, size_t size, bool is_last,
                  deflated_taker *take, void *context, struct error *error)
{
    if (!deflater->state.count && !begin(deflater, error))
        return false;
    struct deflater_state *state = deflater->state.at;
    struct isal_zstream *stream = &state->stream;
    stream->next_in = (uint8_t *)bytes;
    while (is_last ? stream->internal_state.state != ZSTATE_END : size > 0) {
        uint32_t offered = stream->avail_in = (uint32_t)MIN(size, GIB);
        stream->end_of_stream = is_last && offered == size;
        stream->next_out = state->output;
        stream->avail_out = sizeof state->output;
        if (isal_deflate(stream) != COMP_OK)
            return fail(error, "the output could not be compressed");
        size -= offered - stream->avail_in;
        if (!take(context, state->output, sizeof state->output - stream->avail_out, error))
            return false;
    }
    return true;
}

void deflater_free(struct deflater *deflater)
{
    array_free(&deflater->state);
}

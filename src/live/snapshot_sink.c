#include "live/snapshot_sink.h"

#include "base/descriptor.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    uint8_t output[256 * KIB];
};

bool snapshot_sink_open(struct snapshot_sink *sink, const struct destination *destination,
                        bool gzip, struct error *error)
{
    sink->destination = *destination;
    if (gzip) {
        struct deflater *deflater = sink->deflater = malloc(sizeof *deflater);
        if (!deflater)
            return fail_memory(error);
        isal_deflate_init(&deflater->stream);
        deflater->stream.gzip_flag = IGZIP_GZIP;
        deflater->stream.level = 1;
        deflater->stream.level_buf = deflater->tables;
        deflater->stream.level_buf_size = sizeof deflater->tables;
    }
    return destination_begin(destination, &sink->draft, error);
}

static bool write_out(struct snapshot_sink *sink, const uint8_t *bytes, size_t size,
                      struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(sink->draft.fd, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail(error, "%s: %s", sink->destination.path, strerror(errno));
        done += (size_t)MAX(written, 0);
    }
    sink->bytes += size;
    return true;
}

static bool compress(struct snapshot_sink *sink, const uint8_t *bytes, uint32_t size, bool is_last,
                     struct error *error)
{
    struct deflater *deflater = sink->deflater;
    struct isal_zstream *stream = &deflater->stream;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = size;
    stream->end_of_stream = is_last;
    while (is_last ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0) {
        stream->next_out = deflater->output;
        stream->avail_out = sizeof deflater->output;
        if (isal_deflate(stream) != COMP_OK)
            return fail(error, "%s: cannot compress it", sink->destination.path);
        if (!write_out(sink, deflater->output, sizeof deflater->output - stream->avail_out, error))
            return false;
    }
    return true;
}

bool snapshot_sink_write(struct snapshot_sink *sink, const void *bytes, size_t size,
                         struct error *error)
{
    if (!sink->deflater)
        return write_out(sink, bytes, size, error);
    for (size_t done = 0; done < size; done += GIB)
        if (!compress(sink, (const uint8_t *)bytes + done, (uint32_t)MIN(size - done, GIB), false,
                      error))
            return false;
    return true;
}

bool snapshot_sink_publish(struct snapshot_sink *sink, struct error *error)
{
    return (!sink->deflater || compress(sink, (const uint8_t *)"", 0, true, error)) &&
           destination_publish(&sink->destination, &sink->draft, error);
}

void snapshot_sink_close(struct snapshot_sink *sink)
{
    private_file_close(&sink->draft);
    free(sink->deflater);
    *sink = (struct snapshot_sink)SNAPSHOT_SINK_CLOSED;
}

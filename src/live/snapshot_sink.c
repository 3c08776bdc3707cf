#include "live/snapshot_sink.h"

#include "base/descriptor.h"

bool snapshot_sink_open(struct snapshot_sink *sink, const struct destination *destination,
                        bool gzip, struct error *error)
{
    sink->destination = *destination;
    sink->gzip = gzip;
    return destination_begin(destination, &sink->draft, error);
}

static bool write_out(void *context, const uint8_t *bytes, size_t size, struct error *error)
{
    struct snapshot_sink *sink = context;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(sink->draft.fd, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail(error, "%s: %s", sink->destination.path, strerror(errno));
        done += (size_t)MAX(written, 0);
    }
    sink->bytes += size;
    return true;
}

bool snapshot_sink_write(struct snapshot_sink *sink, const void *bytes, size_t size,
                         struct error *error)
{
    return sink->gzip ? deflater_add(&sink->deflater, bytes, size, false, write_out, sink, error)
                      : write_out(sink, bytes, size, error);
}

bool snapshot_sink_publish(struct snapshot_sink *sink, struct error *error)
{
    return (!sink->gzip || deflater_add(&sink->deflater, "", 0, true, write_out, sink, error)) &&
           destination_publish(&sink->destination, &sink->draft, error);
}

void snapshot_sink_close(struct snapshot_sink *sink)
{
    private_file_close(&sink->draft);
    deflater_free(&sink->deflater);
    *sink = (struct snapshot_sink)SNAPSHOT_SINK_CLOSED;
}

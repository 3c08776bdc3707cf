#include "node/agent/heap.h"

#include "common/macros.h"
#include "node/agent/runtime.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_SIZE 65536
#define JSON_FORMAT 0

/* The ids that a copy gives to objects go with it, so its header says what it is. */
#define AFTER_MARK "\"node_count\":"
static const char MARK[] = "\"frozen_copy\":true,";

struct file_stream {
    struct v8_output_stream stream;
    int fd;
    int cause;
    bool needs_mark;
};

size_t heap_used(void)
{
    struct v8_heap_statistics statistics = {0};
    v8_heap_statistics(v8_current_isolate(), &statistics);
    return statistics.used;
}

static void do_nothing(UNUSED struct v8_output_stream *stream)
{
}

static int chunk_size(UNUSED struct v8_output_stream *stream)
{
    return CHUNK_SIZE;
}

static void write_bytes(struct file_stream *file, const char *bytes, const char *end)
{
    while (bytes < end && !file->cause) {
        ssize_t written = write(file->fd, bytes, (size_t)(end - bytes));
        if (written >= 0)
            bytes += written;
        else if (errno != EINTR)
            file->cause = errno;
    }
}

static int write_chunk(struct v8_output_stream *stream, const char *bytes, int size)
{
    struct file_stream *file = (struct file_stream *)stream;
    const char *end = bytes + size;
    const char *place =
        file->needs_mark ? memmem(bytes, (size_t)size, AFTER_MARK, strlen(AFTER_MARK)) : NULL;
    file->needs_mark = false;
    if (place) {
        write_bytes(file, bytes, place);
        write_bytes(file, MARK, MARK + strlen(MARK));
    }
    write_bytes(file, place ? place : bytes, end);
    return file->cause != 0;
}

int heap_write(int fd, bool is_copy)
{
    static const struct v8_output_methods METHODS = {do_nothing, do_nothing, do_nothing, chunk_size,
                                                     write_chunk};
    struct file_stream file = {{&METHODS}, fd, 0, is_copy};
    void *profiler = v8_heap_profiler(v8_current_isolate());
    void *snapshot = v8_take_snapshot(profiler, NULL, NULL, true, false);
    if (!snapshot)
        return ECANCELED;
    v8_serialize_snapshot(snapshot, &file.stream, JSON_FORMAT);
    if (!is_copy)
        v8_delete_snapshot(snapshot);
    return file.cause;
}

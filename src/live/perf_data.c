#include "live/perf_data.h"

#include "base/unicode.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_FILE (2 * MIB)

/* As in HotSpot's perfMemory.hpp, and in this machine's byte order but for the magic. */
struct prologue {
    uint8_t magic[4];
    uint8_t byte_order, major_version, minor_version, accessible;
    uint32_t used, overflow, modified[2];
    uint32_t first_entry;
    uint32_t entry_count;
};

struct entry {
    uint32_t size;
    uint32_t name_offset;
    uint32_t vector_length;
    uint8_t type, flags, units, variability;
    uint32_t data_offset;
};

static void take_counter(struct perf_data *data, const char *name, const char *value)
{
    uint64_t number = 0;
    memcpy(&number, value, sizeof number);
    if (strcmp(name, "sun.rt.javaCommand") == 0)
        text_add_modified_utf8(&data->command, (const uint8_t *)value, strlen(value));
    else if (strcmp(name, "java.property.java.version") == 0)
        snprintf(data->version, sizeof data->version, "%.*s", (int)strspn(value, "0123456789._"),
                 value);
    else if (strcmp(name, "sun.rt.jvmCapabilities") == 0)
        data->attach_disabled = *value == '0';
    else if (strcmp(name, "sun.rt.vmInitDoneTime") == 0)
        data->started = number;
    else if (glob_matches("sun.gc.generation.?.space.?.used", name))
        data->heap_used += MIN(number, (uint64_t)1 << 56);
    else if (strcmp(name, "sun.gc.generation.0.capacity") == 0)
        data->committed[0] = number;
    else if (strcmp(name, "sun.gc.generation.1.capacity") == 0)
        data->committed[1] = number;
    else if (glob_matches("sun.gc.collector.?.name", name))
        data->collects_concurrently |= *value == 'Z' || starts_with(value, "Shenandoah");
}

void perf_data_read(struct perf_data *data, const char *path)
{
    struct error ignored;
    SCOPED_ARRAY ARRAY(char) bytes = {0}; /* zeros follow the file, and end any string */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return;
    ssize_t size = array_resize(&bytes, LARGEST_FILE + sizeof(uint64_t), &ignored)
                       ? pread(fd, bytes.at, LARGEST_FILE, 0)
                       : 0;
    close(fd);
    struct prologue prologue;
    if (size < (ssize_t)sizeof prologue)
        return;
    memcpy(&prologue, bytes.at, sizeof prologue);
    data->found = memcmp(prologue.magic, "\xca\xfe\xc0\xc0", 4) == 0 && prologue.major_version == 2;
    struct entry entry;
    for (size_t at = prologue.first_entry, left = prologue.entry_count;
         data->found && left && at + sizeof entry <= (size_t)size; at += entry.size, left--) {
        memcpy(&entry, bytes.at + at, sizeof entry);
        if (entry.size > (size_t)size - at ||
            MAX(entry.name_offset, entry.data_offset) >= entry.size)
            break;
        take_counter(data, bytes.at + at + entry.name_offset, bytes.at + at + entry.data_offset);
    }
}

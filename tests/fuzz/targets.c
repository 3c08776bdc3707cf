/* An input is a dump, and after SEPARATOR the file that goes with it, if any. */
#include "targets.h"

#include "probe/checksum.h"
#include "probe/layout.h"
#include "questions.h"
#include "scratch.h"

#include <string.h>

#define SEPARATOR "\n--the next file--\n"

/* Cuts the second file off the input, and returns it. */
static struct input split(struct input *input)
{
    const uint8_t *end = input->bytes + input->size;
    const uint8_t *found = memmem(input->bytes, input->size, SEPARATOR, strlen(SEPARATOR));
    const uint8_t *second = found ? found + strlen(SEPARATOR) : end;
    input->size = (size_t)((found ? found : end) - input->bytes);
    return (struct input){second, (size_t)(end - second), input->thorough};
}

/* Without its checksums mended, no damage would get past them. */
static const char *write_recording(const char *name, struct input input)
{
    uint8_t *bytes = malloc(input.size + 1);
    struct hfr_chunk_header header;
    REQUIRE(bytes);
    memcpy(bytes, input.bytes, input.size);
    for (size_t at = sizeof(struct hfr_file_header); at + sizeof header <= input.size;
         at += sizeof header + round_up(header.size, HFR_ALIGNMENT)) {
        memcpy(&header, bytes + at, sizeof header);
        if (header.size <= input.size - at - sizeof header && !(header.flags & HFR_CHUNK_OPEN))
            header.checksum = checksum_add(0, bytes + at + sizeof header, header.size);
        header.header_checksum =
            checksum_add(0, &header, offsetof(struct hfr_chunk_header, header_checksum));
        memcpy(bytes + at, &header, sizeof header);
    }
    const char *path = scratch_write(name, (struct input){bytes, .size = input.size});
    free(bytes);
    return path;
}

static void fuzz_hprof(struct input input)
{
    struct input companion = split(&input);
    if (companion.size)
        write_recording("dump.hfr", companion);
    else
        remove("dump.hfr");
    ask_questions(scratch_write("dump", input), NULL, input);
}

static void fuzz_one_file(struct input input)
{
    ask_questions(scratch_write("snapshot", input), NULL, input);
}

static void fuzz_phd(struct input input)
{
    scratch_write("javacore.1.2.3.0002.txt", split(&input));
    ask_questions(scratch_write("heapdump.1.2.3.0001.phd", input), NULL, input);
}

static void fuzz_recording(struct input input)
{
    ask_questions(write_recording("recording", input), NULL, input);
}

static void fuzz_mapping(struct input input)
{
    const char *mapping = scratch_write("mapping", split(&input));
    ask_questions(scratch_write("obfuscated", input), mapping, input);
}

fuzz_target *target_named(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } TARGETS[] = {
        {"hprof", fuzz_hprof},   {"v8", fuzz_one_file},         {"phd", fuzz_phd},
        {"ruby", fuzz_one_file}, {"recording", fuzz_recording}, {"mapping", fuzz_mapping},
        {"index", fuzz_index},   {"class", fuzz_class_file}};
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
        if (strcmp(name, TARGETS[i].name) == 0)
            return TARGETS[i].run;
    fprintf(stderr, "there is no target named '%s'\n", name);
    exit(2);
}

/* An input is a dump, and after SEPARATOR the file that goes with it, if any. */
#include "targets.h"

#include "formats/v8/source_maps/code.h"
#include "formats/v8/source_maps/source_map.h"
#include "probe/checksum.h"
#include "probe/layout.h"
#include "questions.h"
#include "scratch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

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

/* After the file, a member's name. Half of the others come through a pipe. */
static void fuzz_wrapped(struct input input)
{
    struct input member = split(&input);
    char path[256];
    int ends[2];
    if (member.size || input.size % 2 || input.size > MIB) {
        snprintf(path, sizeof path, "%s%s%.*s", scratch_write("wrapped", input),
                 member.size ? "/" : "", (int)member.size, member.bytes);
        ask_questions(path, NULL, input);
        return;
    }
    REQUIRE(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, (int)input.size) >= 0 &&
            write(ends[1], input.bytes, input.size) == (ssize_t)input.size && close(ends[1]) == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    ask_questions(path, NULL, input);
    close(ends[0]);
}

/* A core's header and notes, which name files. */
static void fuzz_elf(struct input input)
{
    scratch_confine();
    fuzz_one_file(input);
}

/* A snapshot, its script and that script's map, which half of the time is also given. */
static void fuzz_bundle(struct input input)
{
    struct input script = split(&input);
    scratch_confine();
    const char *map = scratch_write("app.js.map", split(&script));
    scratch_write("app.js", script);
    ask_questions(scratch_write("snapshot", input), script.size % 2 ? map : NULL, input);
}

/* A source map, and then its script. */
static void fuzz_source_map(struct input input)
{
    struct input script = split(&input);
    struct error error;
    SCOPED(source_map_free) struct source_map map = {0};
    SCOPED_TEXT struct text text = {0};
    SCOPED(generated_code_free) struct code code = {0};
    if (source_map_parse(&map, (const char *)input.bytes, input.size, "/a/b.map", &error))
        for (const struct segment *at = map.segments.at; at < array_end(&map.segments); at++)
            REQUIRE(source_map_find(&map, at->line, at->column)->column == at->column);
    text_add_bytes(&text, (const char *)script.bytes, script.size);
    if (!code_read_tokens(&code, text_string(&text), text.chars.count, &error) ||
        !code_find_scopes(&code, &error))
        return;
    for (uint32_t token = 0; token < code.tokens.count; token++) {
        uint32_t name = code_function_name(&code, token, "a");
        REQUIRE(name == NONE || token_is(&code, name, "a"));
    }
}

fuzz_target *target_named(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } TARGETS[] = {
        {"hprof", fuzz_hprof},
        {"v8", fuzz_one_file},
        {"phd", fuzz_phd},
        {"ruby", fuzz_one_file},
        {"recording", fuzz_recording},
        {"mapping", fuzz_mapping},
        {"index", fuzz_index},
        {"class", fuzz_class_file},
        {"source-map", fuzz_source_map},
        {"core", fuzz_core},
        {"elf", fuzz_elf},
        {"wrapped", fuzz_wrapped},
        {"bundle", fuzz_bundle},
        {"words", fuzz_words},
        {"protocol", fuzz_protocol},
        {"tools", fuzz_tools},
    };
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
        if (strcmp(name, TARGETS[i].name) == 0)
            return TARGETS[i].run;
    fprintf(stderr, "there is no target named '%s'\n", name);
    exit(2);
}

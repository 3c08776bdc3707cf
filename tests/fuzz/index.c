/* An input is a list of changes to a sound index, after which the answers must be the same. */
#include "questions.h"
#include "scratch.h"

#include <glob.h>
#include <string.h>

/* An index names the build and the input's inode, so a stored one would be passed over. */
#define DUMP HOLDFAST_STORED "/version-1-lua.hfr.gz"

enum change_kind { IN_HEADER, ANYWHERE, RESIZE, COPY_ENTRY, CHANGE_KINDS };

struct change {
    uint8_t kind;
    uint8_t value;
    uint16_t place[2];
};

static char *answers(void)
{
    static const char *const QUESTIONS[] = {"leaks|--threshold=1%", "classes", "why|OBJECT",
                                            "show|OBJECT"};
    SCOPED(input_close) struct opened_input opened = {0};
    struct open_options options = {.use_cache = true};
    struct error error;
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    REQUIRE(out && input_open(&opened, DUMP, HOLDS_HEAP | HOLDS_EVENTS, &options,
                              &(struct work){.threads = 1}, &error));
    for (size_t i = 0; i < COUNT_OF(QUESTIONS); i++)
        ask_question(&opened, &options.read, QUESTIONS[i], 100, out);
    REQUIRE(fclose(out) == 0);
    return text;
}

/* With the header's own checksum mended, so that all that is behind it gets tried. */
static void write_changed(const char *name, struct input sound, struct input changes)
{
    size_t size = sound.size;
    uint8_t *bytes = calloc(2, size);
    struct index_header *header = (struct index_header *)bytes;
    REQUIRE(bytes);
    memcpy(bytes, sound.bytes, size);
    struct change change;
    for (size_t at = 0; at + sizeof change <= changes.size; at += sizeof change) {
        memcpy(&change, changes.bytes + at, sizeof change);
        size_t place = change.place[0] | (size_t)change.place[1] << 16;
        if (change.kind % CHANGE_KINDS == RESIZE)
            header->file_size = size = place % (2 * sound.size);
        else if (change.kind % CHANGE_KINDS == COPY_ENTRY)
            header->entries[place % MAX_COLUMNS] = header->entries[change.value % MAX_COLUMNS];
        else
            bytes[place % (change.kind % CHANGE_KINDS ? sound.size : sizeof *header)] =
                change.value;
    }
    header->checksum = index_header_checksum(header);
    scratch_write(name, (struct input){bytes, .size = size});
    free(bytes);
}

void fuzz_index(struct input input)
{
    static char *expected;
    static glob_t names;
    static struct input sound[2]; /* the graph's, and the referrers' */
    if (!expected) {
        expected = answers();
        REQUIRE(glob("*.hfindex", 0, NULL, &names) == 0 && names.gl_pathc == COUNT_OF(sound));
        for (size_t i = 0; i < COUNT_OF(sound); i++)
            sound[i] = read_whole_file(names.gl_pathv[i]);
    }
    for (size_t i = 0; i < COUNT_OF(sound); i++)
        write_changed(names.gl_pathv[i], sound[i], input);
    char *given = answers();
    REQUIRE(strcmp(given, expected) == 0);
    free(given);
}

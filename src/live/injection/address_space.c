#include "live/injection/address_space.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_C_LIBRARY (16 * MIB)

/* mov $SYS_rt_sigreturn, %rax; syscall. Debuggers know a signal frame by these very bytes. */
static const uint8_t SIGNAL_RETURN[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

/* A file is known by something that it defines, and later rows prevail. The program may have its
 * own allocator, and before glibc 2.34 threads had a library of their own. */
static const struct landmark {
    const char *symbol;
    enum code_kind code;
} LANDMARKS[] = {
    {"malloc", CODE_WITH_LOCKS},
    {"calloc", CODE_WITH_LOCKS},
    {"_dl_debug_state", CODE_WITH_LOCKS},
    {"pthread_setschedprio", CODE_OF_C_LIBRARY},
    {"__libc_start_main", CODE_OF_C_LIBRARY},
};

struct reader {
    struct address_space *space;
    struct error *error;
    bool failed;
};

/* "7f00-7f80 r-xp 00000000 fe:00 1234    /usr/lib/libc.so.6" */
static void take_mapping(void *context, char *line)
{
    struct reader *reader = context;
    struct address_space *space = reader->space;
    struct mapping mapping = {.begin = strtoull(line, &line, 16), .path = space->paths.chars.count};
    mapping.end = strtoull(line + 1, &line, 16);
    const char *path = line + strcspn(line, "/[");
    if (line[3] == 'x')
        mapping.code = *path == '/' ? CODE_OF_PROGRAM : *path ? CODE_WITH_LOCKS : CODE_WITHOUT_FILE;
    text_add_bytes(&space->paths, path, strlen(path) + 1);
    reader->failed |= !array_push(&space->mappings, reader->error, mapping);
}

static const struct mapping *mapping_at(const struct address_space *space, uint64_t address)
{
    for (size_t i = 0; i < space->mappings.count; i++)
        if (address >= space->mappings.at[i].begin && address < space->mappings.at[i].end)
            return &space->mappings.at[i];
    return NULL;
}

enum code_kind code_kind_at(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = mapping_at(space, address);
    return mapping ? mapping->code : NOT_CODE;
}

const char *path_at(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = mapping_at(space, address);
    return mapping ? space->paths.chars.at + mapping->path : "";
}

bool has_stack_below(const struct address_space *space, uint64_t address, uint64_t size)
{
    const struct mapping *mapping = mapping_at(space, address);
    return mapping &&
           (address - mapping->begin >= size || strcmp(path_at(space, address), "[stack]") == 0);
}

static void mark_file(struct address_space *space, const char *path, enum code_kind code)
{
    for (size_t i = 0; *path && i < space->mappings.count; i++) {
        struct mapping *mapping = &space->mappings.at[i];
        if (mapping->code && strcmp(space->paths.chars.at + mapping->path, path) == 0)
            mapping->code = code;
    }
}

static bool find_signal_return(struct address_space *space, const struct process_image *image,
                               struct error *error)
{
    SCOPED_ARRAY u8_array code = {0};
    for (size_t i = 0; i < space->mappings.count && !space->signal_return; i++) {
        const struct mapping *mapping = &space->mappings.at[i];
        if (mapping->code != CODE_OF_C_LIBRARY)
            continue;
        if (!array_resize(&code, MIN(mapping->end - mapping->begin, LARGEST_C_LIBRARY), error))
            return false;
        const uint8_t *found =
            process_image_read(image, mapping->begin, code.at, code.count)
                ? memmem(code.at, code.count, SIGNAL_RETURN, sizeof SIGNAL_RETURN)
                : NULL;
        if (found)
            space->signal_return = mapping->begin + (uint64_t)(found - code.at);
    }
    return true;
}

bool address_space_read(struct address_space *space, const struct process *process,
                        const struct process_image *image, struct error *error)
{
    struct reader reader = {space, error, false};
    address_space_free(space);
    if (!process_visit_lines(process, "maps", '\n', take_mapping, &reader) ||
        !space->mappings.count)
        return fail(error, "process %d has ended", process->pid);
    if (reader.failed || !text_check(&space->paths, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(LANDMARKS); i++)
        mark_file(space, path_at(space, process_image_symbol(image, LANDMARKS[i].symbol)),
                  LANDMARKS[i].code);
    space->unmap = process_image_symbol(image, "munmap");
    return find_signal_return(space, image, error) &&
           ((space->signal_return && space->unmap) ||
            fail(error, "process %d has a C library that Holdfast does not know", process->pid));
}

void address_space_free(struct address_space *space)
{
    array_free(&space->mappings);
    text_free(&space->paths);
}

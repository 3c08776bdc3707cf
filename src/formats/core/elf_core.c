#include "formats/core/elf_core.h"

#include "base/bytes.h"
#include "formats/core/core.h"
#include "hotspot/elf.h"

#include <stdlib.h>

#define MOST_SEGMENTS 1000000
#define LONGEST_NOTES (1024 * MIB) /* some kilobytes for each thread */
#define MANY_SEGMENTS 0xffff       /* the count is then in the first section's header */
#define SECTION_INFO 44

enum { NOTE_THREAD = 1, NOTE_PROCESS = 3, NOTE_FILES = 0x46494c45 };
enum { THREAD_REGISTERS = 112, PROCESS_NAME = 40 };
enum { REGISTER_BP = 4, REGISTER_IP = 16, REGISTER_SP = 19 };

bool is_elf_core(const uint8_t *head, size_t size)
{
    size_t type = offsetof(struct elf_header, type); /* in either byte order */
    return size > type + 1 && memcmp(head, ELF_MAGIC, strlen(ELF_MAGIC)) == 0 &&
           (head[type] | head[type + 1]) == ELF_CORE;
}

void elf_core_free(struct elf_core *core)
{
    array_free(&core->pieces);
    array_free(&core->files);
    array_free(&core->threads);
    array_free(&core->notes);
}

struct thread_registers registers_of(const uint8_t set[REGISTER_SET_SIZE])
{
    struct thread_registers registers = {{.pc = load_le64(set + WORD * REGISTER_IP),
                                          .sp = load_le64(set + WORD * REGISTER_SP),
                                          .fp = load_le64(set + WORD * REGISTER_BP)},
                                         {0}};
    memcpy(registers.general, set, sizeof registers.general);
    return registers;
}

/* A count and a page size; a start, an end and a page number for each mapping; and their paths. */
static bool read_files(struct elf_core *core, const uint8_t *note, size_t size, struct error *error)
{
    uint64_t count = size < 2 * WORD ? 0 : load_le64(note);
    if (!count || count > (size - 2 * WORD) / (3 * WORD))
        return true;
    const uint8_t *row = note + 2 * WORD;
    const uint8_t *path = row + 3 * WORD * count;
    for (const uint8_t *end; count-- && (end = memchr(path, '\0', (size_t)(note + size - path)));
         path = end + 1, row += 3 * WORD)
        if (!array_push(&core->files, error,
                        (struct mapped_file){load_le64(row), load_le64(row + WORD) - load_le64(row),
                                             load_le64(row + 2 * WORD) * load_le64(note + WORD),
                                             (const char *)path}))
            return false;
    return true;
}

/* Each is the sizes of its owner's name and of its body, its type, and those two, padded to 4. */
static bool read_notes(struct elf_core *core, const struct elf_segment *segment,
                       struct error *error)
{
    const struct source *source = core->source;
    uint64_t size = segment->offset < source->size
                        ? MIN(segment->file_size, source->size - segment->offset)
                        : 0;
    if (size > LONGEST_NOTES)
        return fail_corrupt(source, segment->offset, error, "the core's notes are impossibly long");
    if (!array_resize(&core->notes, size, error) ||
        !source_read(source, segment->offset, core->notes.at, size, error))
        return false;
    for (uint64_t at = 0; at + 12 <= size;) {
        const uint8_t *header = core->notes.at + at;
        uint64_t body = at + 12 + round_up(load_le32(header), 4);
        uint64_t body_size = load_le32(header + 4);
        if (body + body_size > size)
            break;
        const uint8_t *bytes = core->notes.at + body;
        uint32_t type = load_le32(header) == sizeof "CORE" ? load_le32(header + 8) : 0;
        if (type == NOTE_PROCESS && body_size >= PROCESS_NAME + sizeof core->program)
            memcpy(core->program, bytes + PROCESS_NAME, sizeof core->program - 1);
        if ((type == NOTE_FILES && !read_files(core, bytes, body_size, error)) ||
            (type == NOTE_THREAD && body_size >= THREAD_REGISTERS + REGISTER_SET_SIZE &&
             !array_push(&core->threads, error, registers_of(bytes + THREAD_REGISTERS))))
            return false;
        at = body + round_up(body_size, 4);
    }
    return true;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct memory_piece *)left)->address,
                   ((const struct memory_piece *)right)->address);
}

const struct memory_piece *elf_core_piece(const struct elf_core *core, uint64_t address)
{
    return core->pieces.count ? bsearch(&(struct memory_piece){.address = address}, core->pieces.at,
                                        core->pieces.count, sizeof *core->pieces.at, by_address)
                              : NULL;
}

static bool read_header(const struct source *source, struct elf_header *header, uint32_t *count,
                        struct error *error)
{
    if (source->size < sizeof *header)
        return fail_corrupt(source, source->size, error, "the core is cut short in its header");
    memcpy(header, source->head, sizeof *header);
    if (!IS_LITTLE_ENDIAN || header->bits != ELF_64_BITS ||
        header->byte_order != ELF_LITTLE_ENDIAN || header->machine != ELF_X86_64)
        return fail(error,
                    "%s: this is a core from a processor other than x86-64, which Holdfast cannot "
                    "read; if it is a JVM's, use `jhsdb jmap --binaryheap --core FILE --exe JAVA`",
                    source->name);
    *count = header->segment_count;
    if (*count == MANY_SEGMENTS &&
        header->sections_offset < source->size - SECTION_INFO - sizeof *count &&
        !source_read(source, header->sections_offset + SECTION_INFO, count, sizeof *count, error))
        return false;
    if (header->segment_size != sizeof(struct elf_segment) || *count > MOST_SEGMENTS)
        return fail_corrupt(source, offsetof(struct elf_header, segment_size), error,
                            "the core's header is damaged");
    return (header->segments_offset <= source->size &&
            *count * sizeof(struct elf_segment) <= source->size - header->segments_offset) ||
           fail_corrupt(source, source->size, error,
                        "the core is cut short in its list of segments");
}

bool elf_core_read(struct elf_core *core, const struct source *source, struct error *error)
{
    SCOPED_ARRAY ARRAY(struct elf_segment) segments = {0};
    struct elf_header header;
    uint32_t count = 0;
    uint64_t total = 0;
    core->source = source;
    if (!read_header(source, &header, &count, error) || !array_resize(&segments, count, error) ||
        !source_read(source, header.segments_offset, segments.at, count * sizeof *segments.at,
                     error))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const struct elf_segment *segment = &segments.at[i];
        uint64_t end = segment->offset + segment->file_size;
        uint64_t present = MIN(end, source->size) - MIN(segment->offset, source->size);
        if (end < segment->offset || (total += present) > source->size)
            return fail_corrupt(source, header.segments_offset + i * sizeof *segment, error,
                                "the core's segments overlap");
        if (segment->file_size && end > source->size)
            core->missing_bytes = MAX(core->missing_bytes, end - source->size);
        if (segment->type == ELF_NOTE && !core->notes.count && !read_notes(core, segment, error))
            return false;
        if (segment->type == ELF_LOAD && present &&
            !array_push(&core->pieces, error,
                        (struct memory_piece){segment->address, present, source, segment->offset}))
            return false;
    }
    array_sort(&core->pieces, by_address);
    return true;
}

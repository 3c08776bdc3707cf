/* The parts of 64-bit ELF that a loaded library and a core file need. Not every system has <elf.h>.
 */
#pragma once

#include "base/common.h"

#define ELF_MAGIC "\177ELF"

enum { ELF_64_BITS = 2, ELF_LITTLE_ENDIAN = 1, ELF_CORE = 4, ELF_X86_64 = 62 };
enum { ELF_LOAD = 1, ELF_DYNAMIC = 2, ELF_NOTE = 4 };

struct elf_header {
    char magic[4];
    uint8_t bits, byte_order, rest_of_identity[10];
    uint16_t type, machine;
    uint32_t version;
    uint64_t entry, segments_offset, sections_offset;
    uint32_t flags;
    uint16_t header_size, segment_size, segment_count, section_size, section_count, names_section;
};

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

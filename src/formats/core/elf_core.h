/* An ELF core file, as the kernel or gcore writes it: the process's memory, the files that it had
 * mapped, and its threads' registers. */
#pragma once

#include "formats/core/paged_memory.h"
#include "hotspot/threads.h"

#define REGISTER_SET_SIZE (27 * sizeof(uint64_t))

struct mapped_file {
    uint64_t address, size;
    uint64_t offset; /* in the file */
    const char *path;
};

struct elf_core {
    const struct source *source;
    ARRAY(struct memory_piece) pieces; /* in the order of their addresses */
    ARRAY(struct mapped_file) files;
    ARRAY(struct thread_registers) threads;
    char program[17];
    uint64_t missing_bytes; /* if it is cut short */
    u8_array notes;
};

/* `core` starts zeroed. */
bool elf_core_read(struct elf_core *core, const struct source *source, struct error *error);
void elf_core_free(struct elf_core *core);

/* The piece that begins there, or NULL. */
const struct memory_piece *elf_core_piece(const struct elf_core *core, uint64_t address);

/* From the kernel's user_regs_struct for x86-64, which ptrace gives too. */
struct thread_registers registers_of(const uint8_t set[REGISTER_SET_SIZE]);

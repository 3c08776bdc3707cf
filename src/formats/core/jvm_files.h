/* The files that a JVM had mapped, for the pages of them that its core leaves out: libjvm.so, which
 * names the JVM's tables, and the archives of shared classes. */
#pragma once

#include "formats/core/elf_core.h"

#define JVM_LIBRARY "libjvm.so"
#define MOST_JVM_FILES 4

struct jvm_files {
    uint64_t library; /* where it is mapped; 0 if the core is not a JVM's */
    struct jvm_file {
        char path[PATH_MAX];
        struct source source;
    } opened[MOST_JVM_FILES];
    size_t count;
    char lacking[PATH_MAX]; /* the path of one that is needed and was not found */
};

/* Adds their pieces to `paged`. A libjvm.so is taken only if it is the same build, and is sought
 * under `folder`, which may be NULL, where the JVM had it, and in the JDKs of this machine. `files`
 * starts zeroed. */
bool jvm_files_open(struct jvm_files *files, const struct elf_core *core, const char *folder,
                    struct paged_memory *paged, struct error *error);
void jvm_files_close(struct jvm_files *files);

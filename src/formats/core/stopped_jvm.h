/* The heap of a JVM that stopped wherever it was, and not at a safepoint: one in a core, or one
 * that we hold still. What cannot be read is then no failure, but makes the dump partial. */
#pragma once

#include "formats/core/paged_memory.h"
#include "hotspot/hprof_writer.h"

struct stopped_jvm {
    struct paged_memory paged; /* the caller adds its pieces */
    struct marking marking;
    char partial[256]; /* why objects may be missing; empty if none are */
};

#define STOPPED_JVM_EMPTY           \
    {                               \
        .paged = PAGED_MEMORY_EMPTY \
    }

/* These fail with a clause, such as "it uses ZGC". `library` is where libjvm.so is mapped. */
bool stopped_jvm_open(struct stopped_jvm *jvm, uint64_t library, struct error *error);
bool stopped_jvm_mark(struct stopped_jvm *jvm, const struct thread_registers *registers,
                      size_t count, struct error *error);

/* `output->write` leaves its own failure in `error`. */
bool stopped_jvm_write(struct stopped_jvm *jvm, struct hprof_output output, struct error *error);

void stopped_jvm_free(struct stopped_jvm *jvm);

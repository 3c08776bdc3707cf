/* The events of the file beside a dump, which are part of the format that probe/layout.h
 * specifies. Its stacks have only sites.
 *
 *     dump     the CRC-64/XZ of the dump's first 48 bytes, unpacked
 *     local    a frame of the thread with that Thread.tid holds an object of that size. A dump
 *              lists a frame's roots in the order of their slots.
 *     global   where a JNI global root was made, and its object's id in the ledger. The dump's
 *              handle lacks the two lowest bits.
 *     samples  the JNI global root of an array of WeakReferences to sampled objects
 *     sample   one for each element of that, in order
 *     memory   the process's resident bytes before the dump, those of them that are no file's,
 *              and the bytes committed to its heap; each 0 if unknown. It may be missing.
 *     command  the command line, as a name, with spaces between its words. It may be missing. */
#pragma once

#include "base/source.h"

#include <isa-l/crc64.h>

#define COMPANION_SUFFIX ".hfr"

#define COMPANION_DUMP "holdfast.dump"       /* fingerprint */
#define COMPANION_LOCAL "holdfast.local"     /* see below */
#define COMPANION_GLOBAL "holdfast.global"   /* handle, stack, object */
#define COMPANION_SAMPLES "holdfast.samples" /* handle */
#define COMPANION_SAMPLE "holdfast.sample"   /* stack, bytes */
#define COMPANION_MEMORY "holdfast.memory"   /* resident, anonymous, heap */
#define COMPANION_COMMAND "holdfast.command" /* line */

enum companion_local {
    LOCAL_THREAD,
    LOCAL_DEPTH,
    LOCAL_SIZE,
    LOCAL_METHOD,
    LOCAL_LINE,
    LOCAL_LOCATION,
    LOCAL_SLOT,
    LOCAL_VARIABLE,
    LOCAL_COLUMNS
};

/* The location of a site that stands for a native frame, and has its module for a class. */
#define NATIVE_LOCATION (-2)

/* A dump begins with the time and an address, which compression, a cut and `redact` all keep. */
#define FINGERPRINTED_SIZE 48

static inline uint64_t head_fingerprint(const uint8_t *head, size_t size)
{
    return crc64_ecma_refl(0, head, MIN(size, FINGERPRINTED_SIZE));
}

static inline uint64_t dump_fingerprint(const struct source *dump)
{
    return head_fingerprint(dump->head, dump->head_size);
}

/* The steps of reading a PHD, in order, and what passes between them. */
#pragma once

#include "base/source.h"
#include "formats/format.h"
#include "formats/phd/state.h"
#include "heap/builder.h"

/* The superclasses that matter, as bits. */
enum phd_trait {
    TRAIT_THREAD = 1,
    TRAIT_LOADER = 2,
    TRAIT_QUEUE = 4,
    TRAIT_THREAD_LOCAL = 8,
    TRAIT_THREAD_LOCAL_ENTRY = 16,
    TRAIT_PLAIN_REFERENCE = 32, /* with no fields but java.lang.ref.Reference's; not inherited */
};

struct phd_class_facts {
    uint64_t offset;
    uint64_t super_address;
    uint64_t first_reference; /* an address, or 0 */
    uint64_t instance_size;
    uint32_t traits;
    uint32_t shape; /* of its instances, or NONE */
};

struct phd_reading {
    struct heap *heap;
    struct phd_state *state;
    const struct read_options *options;
    struct work *work;
    struct heap_builder builder;
    struct cursor cursor;
    struct phd_decoder decoder;
    ARRAY(struct phd_class_facts) facts; /* by type */

    uint64_t end_offset;     /* of the last whole record */
    uint32_t array_header;   /* version 5 gives no sizes for arrays, so this and the next... */
    uint32_t reference_size; /* ...are told from the distances between objects */
    uint32_t lost_classes;   /* that objects have and the dump lacks */
    uint32_t javacore;       /* the name of the one that was used, or 0 */
};

/* First pass: the objects' addresses, and a type for each class record. */
bool phd_scan(struct phd_reading *reading, struct error *error);

/* Superclasses, and what follows from them. */
bool phd_link_classes(struct phd_reading *reading, struct error *error);

/* Second pass: each object's type and size. */
bool phd_find_shapes(struct phd_reading *reading, struct error *error);

/* Loaders, threads and the roots that they imply, with the javacore's help if there is one. */
bool phd_find_roots(struct phd_reading *reading, struct error *error);

/* Third pass. */
bool phd_read_edges(struct phd_reading *reading, struct error *error);

/* Appends a type. `node` is NONE for one that has no record, and those come last. */
bool phd_add_type(struct phd_reading *reading, uint32_t name, uint32_t node,
                  struct phd_class_facts facts, struct error *error);

/* Begins a later pass over the records. */
static inline void phd_rewind(struct phd_reading *reading, const char *phase)
{
    progress_begin(&reading->work->progress, phase, reading->heap->totals.object_count);
    phd_seek(&reading->decoder, &reading->state->checkpoints.at[0]);
}

HOT_INLINE void phd_show_progress(struct phd_reading *reading, uint64_t records, uint64_t done)
{
    if (records % 4096 == 0)
        atomic_store_explicit(&reading->work->progress.done, done, memory_order_relaxed);
}

/* Needs the shapes. `node` may be NONE. */
static inline bool phd_has_trait(const struct phd_reading *reading, uint32_t node,
                                 enum phd_trait trait)
{
    return node != NONE && (reading->facts.at[heap_type_of(reading->heap, node)].traits & trait);
}

/* heapdump.DATE.TIME.PID.N.phd goes with javacore.DATE.TIME.PID.M.txt in the same archive or
 * folder. Of several, it is the one whose M is nearest to N, and then the later. A redacted copy's
 * has the copy's own name and JAVACORE_SUFFIX. */
bool javacore_find(const struct source *dump, struct neighbour *found);

bool is_javacore_name(const char *file_name);

/* Changes when that javacore appears, changes or goes. */
uint64_t javacore_fingerprint(const struct source *dump);

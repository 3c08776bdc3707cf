/* Another process's memory, put together from pieces of files: a core and the libraries that it
 * leaves out, or /proc/PID/mem. A page is read when it is first looked at, so what is never looked
 * at, such as garbage and unused space, costs nothing. */
#pragma once

#include "base/source.h"
#include "hotspot/memory.h"

struct memory_piece {
    uint64_t address;
    uint64_t size;
    const struct source *source;
    uint64_t offset;
};

struct paged_memory {
    ARRAY(struct memory_piece) pieces; /* the caller adds them, in any order */
    bool is_sealed;                    /* set it, and no more pages are read */

    /* Pieces that touch make one stretch, since an object may lie across them. */
    ARRAY(struct memory_stretch {
        uint64_t address;
        uint64_t size;
        uint64_t place; /* in `bytes` */
    })
    stretches;
    const struct memory_stretch *last;
    uint8_t *bytes;
    uint64_t size;
    int scratch_fd;  /* under `bytes` if they may not fit in memory; else -1 */
    u8_array states; /* by page */
    u8_array buffer;
    uint64_t views_left;

    struct error trouble; /* why the scratch file could not be written, if so */
};

#define PAGED_MEMORY_EMPTY \
    {                      \
        .scratch_fd = -1   \
    }

/* `paged` must not be moved while `memory` is in use. */
bool paged_memory_open(struct paged_memory *paged, struct memory *memory, struct error *error);
void paged_memory_free(struct paged_memory *paged);

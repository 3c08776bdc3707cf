/* Finds the objects that a JVM's roots lead to, by any kind of reference, as a collection would
 * before it cleared the weak ones. The heap itself is never written to. */
#pragma once

#include "hotspot/global_roots.h"
#include "hotspot/threads.h"

#define WORDS_A_PAGE 512

struct marking {
    struct hotspot vm;
    struct vm_classes classes;
    struct vm_stacks stacks;
    global_roots globals;
    guess_list guesses; /* those that hold what nothing else does */

    LIST(uint64_t) marks; /* a bit for each word of the heap */
    LIST(uint8_t)
    used_pages; /* a flag for each WORDS_A_PAGE of those, so that a sweep skips most */
    LIST(uint64_t) pending;
    LIST(uint64_t) referents; /* which wait until all that is strongly held is marked */
    bool is_past_strong;
    size_t marked_locals, marked_sites;
    uint32_t referent, next, discovered; /* Reference's fields */

    uint64_t bytes;                     /* of the objects in the heap */
    uint64_t dump_bytes;                /* and of their records, nearly */
    uint64_t lost;                      /* references to what is no object */
    uint64_t unwalked_chunks;           /* virtual threads whose frames could not all be read */
    uint64_t unsound_low, unsound_high; /* all that was marked and then taken back is in between */
};

/* `marking->vm` is open, and the rest is zeroed. It must not be moved afterwards. */
bool mark_heap(struct marking *marking, const struct thread_search *search);
void marking_free(struct marking *marking);

HOT_INLINE bool is_marked(const struct marking *marking, uint64_t address)
{
    uint64_t bit = (address - marking->vm.heap_start) / WORD;
    return is_in_heap(&marking->vm, address) && marking->marks.at[bit / 64] >> bit % 64 & 1;
}

/* While a Reference is active, its `discovered` is the collector's own note, and holds nothing. */
static inline bool is_collectors_link(const struct marking *marking, const uint8_t *reference,
                                      uint32_t offset)
{
    return offset == marking->discovered &&
           decode_oop(&marking->vm, reference + marking->referent) &&
           !decode_oop(&marking->vm, reference + marking->next);
}

/* What a dump shows by itself, with which `leaks` and `summary` begin: that the program ran out of
 * memory, that its threads wait in crowds, or that much of the heap is garbage. */
#pragma once

#include "analysis/findings/crowds.h"
#include "analysis/findings/garbage.h"
#include "views/view.h"

struct findings {
    struct out_of_memory out_of_memory;
    crowd_list crowds;
    struct garbage garbage;
};

void findings_free(struct findings *findings);

/* Sets `out_of_memory`, `waiting_threads` and `garbage` in the result, each only if it is found. */
bool add_findings(struct answer *answer, struct findings *findings);

/* Whether the heap itself was exhausted, so that whatever fills it is a suspect, however small. */
static inline bool heap_was_full(const struct findings *findings)
{
    const struct out_of_memory *found = &findings->out_of_memory;
    return found->thread != NONE &&
           (found->shortage == SHORT_OF_HEAP || found->shortage == SHORT_OF_UNKNOWN);
}

/* Garbage that something unrecorded holds is a suspect. Puts it among the result's `suspects`, by
 * its size, with an empty path; the verdict is set if it is the largest and passes `fail_over`. */
bool add_garbage_suspect(struct answer *answer, const struct garbage *garbage, uint64_t threshold,
                         uint64_t fail_over);

/* A paragraph for each, and an empty line after it. */
void print_findings(struct page *page, const struct answer *answer);

/* The answers that both pages show without being asked. web/src/answers.ts has their shapes. */
#pragma once

#include "views/view.h"

struct section {
    const char *name;
    const char *words[4];
    const char *phase;
    const char *event; /* that a recording must have; NULL if it is about the heap */
    size_t most_bytes; /* in a report */
};

#define SECTION_COUNT 11

extern const struct section SECTIONS[SECTION_COUNT];

/* The first is the summary, which says whether the others apply. */
bool section_applies(const struct section *section, const struct snapshot *snapshot,
                     const json_t *summary);

/* A question that the file cannot answer gives an `error`. NULL if the file or the machine failed.
 */
json_t *ask_section(const struct answer *on_behalf, const struct section *section);

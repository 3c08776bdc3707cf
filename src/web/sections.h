/* The answers that both pages show without being asked. web/src/answers.ts has their shapes. */
#pragma once

#include "base/error.h"
#include "command/asking.h"
#include <jansson.h>

struct section {
    const char *name;
    const struct view *view;
    const char *rows; /* its --limit, unless the page is given one; or NULL */
    const char *phase;
    const char *event; /* that a recording must have; NULL if it is about the heap */
    size_t most_bytes; /* in a report */
    struct parameter parameters[2];
};

#define SECTION_COUNT 11

extern const struct section SECTIONS[SECTION_COUNT];
extern const struct section GROWTH_SECTION;

/* The first is the summary, which says whether the others apply. */
bool section_applies(const struct section *section, const struct opened_input *input,
                     const json_t *summary);

/* Asks about the input of `asker`, as its request says, with its limit on rows if it was given
 * one. A question that the file cannot answer gives an `error`. NULL if the file or the machine
 * failed, or if it cannot be compared with the earlier files. */
json_t *ask_section(const struct answer *asker, const struct section *section,
                    char *const *earlier_files, size_t count);

/* What a page gets in place of a result: the message and the code. NULL without memory. */
json_t *json_of_error(const struct error *error);

/* Removes every key that is not known to be free of the program's data. */
void keep_public_keys(json_t *result, const char *section);

/* Cuts long text, and then ever more of its lists and of its tree's twigs, until its JSON has at
 * most so many bytes. A list that is cut gets an `omitted_LIST`, and the result `shortened`. Lists
 * have their largest first, so the least is lost. */
bool fit_result(json_t *result, size_t most_bytes, struct error *error);

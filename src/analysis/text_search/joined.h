/* Searching strings that are made of two others, without putting them together: a few nodes can
 * stand for a vast text. Each piece is summed up by how its ends overlap the needle, and a joined
 * string's summary follows from those of its halves. */
#pragma once

#include "analysis/text_search/needle.h"
#include "base/bitset.h"
#include "languages/text_rules.h"

/* Of a longer needle only so many bytes count here, and a match has to be confirmed. */
#define WINDOW 32

/* Bit k stands for the place in the window after k bytes. */
struct overlap {
    uint32_t ends;   /* the text ends with what is before that place */
    uint32_t begins; /* it begins with what is after it */
    uint32_t inside; /* all of it is in the window, from there on */
    uint8_t length;  /* up to WINDOW */
    bool is_found;
    uint8_t state;
};

struct joined_string {
    uint32_t node;
    uint32_t halves[2];
};

struct joined_strings {
    ARRAY(struct joined_string) list; /* by node */
    bitset members;                   /* those and their halves; empty if there are none */
    ARRAY(struct overlap) overlaps;   /* by rank in that */
};

/* `forms` has each type's text_form. */
bool joined_strings_list(struct joined_strings *strings, struct interpreter *interpreter,
                         const u8_array *forms, struct error *error);
void joined_strings_free(struct joined_strings *strings);

/* NULL unless the node is a joined string or a half of one. */
static inline struct overlap *overlap_of(const struct joined_strings *strings, uint32_t node)
{
    return strings->members.count && bitset_has(&strings->members, node)
               ? &strings->overlaps.at[bitset_rank(&strings->members, node)]
               : NULL;
}

struct overlap find_overlap(const struct pattern *pattern, const struct text *text, bool is_whole);

/* Once the flat halves have their overlaps, gives the joined strings theirs. */
bool joined_strings_combine(struct joined_strings *strings, struct error *error);

#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_COMPARED 127

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = !i ? j
                        : MIN(MIN(row[j - 1], above[j]) + 1,
                              above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* SIZE_MAX if the two are not alike. A name that only contains the wanted one ranks last. */
static size_t unlikeness(const char *wanted, const char *spelling)
{
    size_t wanted_length = strlen(wanted);
    size_t length = strlen(spelling);
    size_t tolerated = MIN(wanted_length / 4 + 1, 3);
    if (MAX(length, wanted_length) <=
        MIN(MIN(length, wanted_length) + tolerated, LONGEST_COMPARED)) {
        size_t distance = edit_distance(wanted, wanted_length, spelling, length);
        if (distance <= tolerated && distance < wanted_length)
            return distance;
    }
    return *wanted && strcasestr(spelling, wanted) ? tolerated + length : SIZE_MAX;
}

void suggestions_weigh(struct suggestions *suggestions, const char *name, const char *spelling)
{
    struct suggestion *best = suggestions->best;
    struct suggestion candidate = {name, unlikeness(suggestions->wanted, spelling)};
    if (candidate.distance == SIZE_MAX)
        return;
    for (size_t i = 0; i < suggestions->count; i++)
        if (strcmp(best[i].name, name) == 0)
            return;
    size_t at = suggestions->count;
    for (; at && best[at - 1].distance > candidate.distance; at--)
        if (at < MOST_SUGGESTIONS)
            best[at] = best[at - 1];
    if (at < MOST_SUGGESTIONS)
        best[at] = candidate;
    suggestions->count = MIN(suggestions->count + 1, MOST_SUGGESTIONS);
}

void text_add_suggestions(struct text *text, const struct suggestions *suggestions)
{
    for (size_t i = 0; i < suggestions->count; i++)
        text_printf(text, "%s%s", i ? ", " : "; near matches: ", suggestions->best[i].name);
}

#include "render/page.h"
#include "render/stack_profile.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* The format has no quoting, so a name must have no semicolon. */
static void add_name(struct text *line, const char *name)
{
    size_t from = line->chars.count;
    text_add_escaped(line, name);
    text_replace(line, from, ';', "\\x3b");
}

/* Readers take a line that ends with two numbers for a comparison of two profiles. */
static void guard_last_number(struct text *line)
{
    const char *space = strrchr(text_string(line), ' ');
    if (space && isdigit((unsigned char)space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
        text_replace(line, (size_t)(space - text_string(line)), ' ', "\\x20");
}

bool write_folded(const struct stack_profile *profile, FILE *out, struct error *error)
{
    SCOPED_TEXT struct text line = {0};
    SCOPED_ARRAY u32_array names = {0};
    for (size_t i = 0; i < profile->samples.count && !ferror(out); i++) {
        const struct profile_sample *sample = &profile->samples.at[i];
        if (!sample->values[profile->main_type])
            continue;
        if (sample->class_name && !array_push(&names, error, sample->class_name))
            return false;
        for (uint32_t at = sample->frame; at != NONE; at = profile->frames.at[at].caller)
            if (!array_push(&names, error, profile->frames.at[at].function))
                return false;
        text_clear(&line);
        while (names.count) {
            add_name(&line, names_get(&profile->names, names.at[--names.count]));
            text_add(&line, names.count ? ";" : "");
        }
        guard_last_number(&line);
        if (!text_check(&line, error))
            return false;
        fprintf(out, "%s %" PRIu64 "\n", text_string(&line), sample->values[profile->main_type]);
    }
    return true;
}

/* Each whole line ends with a space and a number, and some stack has a caller. */
bool is_folded(const uint8_t *head, size_t size)
{
    for (const uint8_t *end = head; (end = memchr(end, '\n', size - (size_t)(end - head))); end++) {
        const uint8_t *number = end;
        while (number > head && isdigit(number[-1]))
            number--;
        if (number == end || number == head || number[-1] != ' ')
            return false;
    }
    return memchr(head, '\n', size) && memchr(head, ';', size);
}

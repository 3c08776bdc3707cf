#include "analysis/suspects/suspect.h"

/* NOLINTNEXTLINE(misc-no-recursion): a part has no parts */
void suspect_free(struct suspect *suspect)
{
    for (size_t i = 0; i < suspect->parts.count; i++)
        suspect_free(&suspect->parts.at[i]);
    array_free(&suspect->parts);
    array_free(&suspect->accumulation.members);
    array_free(&suspect->charged);
    array_free(&suspect->references);
    array_free(&suspect->others);
    array_free(&suspect->growths);
    text_free(&suspect->evidence);
}

void add_suspect_holder(struct interpreter *interpreter, const struct suspect *suspect,
                        struct text *text)
{
    text_add(text, suspect->scattered ? "many holders, such as " : "");
    bool one_anchor = holder_anchor(&suspect->holder)->step < suspect->common_steps;
    add_holder(interpreter, &suspect->holder,
               suspect->one_holder ? HOLDER_EXACT
               : one_anchor        ? HOLDER_ELEMENTS
                                   : HOLDER_EXAMPLE,
               text);
}

bool add_other_holder(struct interpreter *interpreter, struct suspect *suspect,
                      const struct other_holder *other, struct error *error)
{
    bool known = same_holder(interpreter, &other->holder, &suspect->holder,
                             other->joint ? HOLDER_EXACT : HOLDER_PATTERN);
    for (size_t i = 0; i < suspect->others.count; i++)
        known |=
            same_holder(interpreter, &other->holder, &suspect->others.at[i].holder, HOLDER_EXACT);
    suspect->more_holders |= !known && suspect->others.count == MOST_OTHER_HOLDERS;
    return known || suspect->others.count == MOST_OTHER_HOLDERS ||
           array_push(&suspect->others, error, *other);
}

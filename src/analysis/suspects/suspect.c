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
    text_free(&suspect->each);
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

bool list_own_part(struct suspect *suspect, struct error *error)
{
    if (suspect->parts.count)
        return true;
    struct suspect part = {
        .accumulation = {.kind = suspect->accumulation.kind, .bytes = suspect->accumulation.bytes},
        .path = suspect->path,
        .holder = suspect->holder,
        .count = suspect->count,
        .example = suspect->example,
        .common_steps = suspect->common_steps,
        .one_holder = suspect->one_holder,
        .scattered = suspect->scattered};
    return array_push(&suspect->parts, error, part) &&
           array_append(&suspect->parts.at->accumulation.members, suspect->accumulation.members.at,
                        suspect->accumulation.members.count, error);
}

int larger_accumulation_first(const void *left, const void *right)
{
    const struct accumulation *a = &((const struct suspect *)left)->accumulation;
    const struct accumulation *b = &((const struct suspect *)right)->accumulation;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(a->members.at[0], b->members.at[0]);
}

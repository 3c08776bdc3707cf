#include "analysis/suspects/description.h"

#include "analysis/suspects/contents.h"

/* A sole part this near to the end of the path adds nothing to it. */
#define NEAR_STEPS 6

static bool is_most_of(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 3;
}

/* The node is one on the suspect's path. A thread or a class is no container. */
static bool retains_example(const struct namer *namer, const struct surroundings *surroundings,
                            const struct suspect *suspect, uint32_t node)
{
    enum role role = role_of_node(namer->interpreter, node);
    uint32_t top = locator_position(&surroundings->locator, node);
    uint32_t example = locator_position(&surroundings->locator, suspect->example);
    return role != ROLE_STACK && role != ROLE_CLASS && example >= top &&
           example < tree_end(namer->tree, top);
}

/* The last collection that all the parts are in, or else the anchor's object. */
static size_t step_of_all_parts(const struct namer *namer, const struct surroundings *surroundings,
                                const struct suspect *suspect, const struct anchor *anchor)
{
    size_t common = suspect->parts.count ? suspect->common_steps : 0;
    for (const struct suspect *part = suspect->parts.at; part < array_end(&suspect->parts); part++)
        common =
            MIN(MIN(common, part->common_steps), count_common_steps(&suspect->path, &part->path));
    while (common > anchor->term.step + 1) {
        uint32_t node = suspect->path.steps[--common].node;
        if (role_of_node(namer->interpreter, node) == ROLE_COLLECTION &&
            retains_example(namer, surroundings, suspect, node))
            return common;
    }
    return anchor->term.step;
}

/* The step of the object to describe a suspect by. A crowd is told by its container, and parts of
 * which none is most by what has them all. A library's container that is not known is told by the
 * anchor's object. */
static size_t choose_last_step(const struct namer *namer, const struct surroundings *surroundings,
                               const struct suspect *suspect, const struct anchor *anchor,
                               uint64_t bytes)
{
    const struct step *steps = suspect->path.steps;
    size_t last = suspect->path.length - 1;
    bool is_whole = lies_under(namer->tree, &suspect->charged, anchor->position);
    if (anchor->in_many || joint_owners(suspect))
        return last;
    if (is_whole && !is_most_of(suspect->accumulation.bytes, bytes))
        return step_of_all_parts(namer, surroundings, suspect, anchor);
    size_t container = suspect->common_steps - 1;
    while (container > anchor->term.step && leads_inside(steps[container].link))
        container--;
    /* An object may have one field many times, with a value for each thread. */
    bool is_one_field = container + 1 == last && steps[last].link == LINK_FIELD &&
                        !steps[last].folded && suspect->one_holder && !suspect->parts.count;
    if (!is_one_field && retains_example(namer, surroundings, suspect, steps[container].node))
        last = container;
    /* A library's own table says less than the object that has it. */
    while (suspect->payload.amount.count && last > anchor->term.step && !steps[last].folded &&
           role_of_node(namer->interpreter, steps[last].node) == ROLE_ARRAY &&
           retains_example(namer, surroundings, suspect, steps[last].from))
        last--;
    uint32_t type = heap_type_of(namer->heap, steps[last].node);
    bool is_known = namer->interpreter->roles.at[type] == ROLE_COLLECTION ||
                    owner_of_type(namer->interpreter, type) == OWNER_APPLICATION;
    return is_whole && anchor->is_own && !is_known && suspect->payload.amount.count &&
                   owner_of_type(namer->interpreter, suspect->payload.type) == OWNER_APPLICATION
               ? anchor->term.step
               : last;
}

bool choose_description(struct namer *namer, const struct weights *weights,
                        const struct surroundings *surroundings, struct suspect *suspect,
                        const struct anchor *anchor)
{
    keep_outermost(namer->tree, &suspect->charged);
    array_sort(&suspect->parts, larger_accumulation_first);
    if (!find_payload(namer, weights, &suspect->charged, suspect_step(suspect)->node,
                      suspect->accumulation.kind == ACCUMULATES_LINKS, &suspect->payload))
        return false;
    size_t last = choose_last_step(namer, surroundings, suspect, anchor,
                                   weight_of_all(weights, &suspect->charged));
    if (joint_owners(suspect))
        holder_end_at(&suspect->holder, anchor->term.step);
    if (last + 1 == suspect->path.length)
        return true;
    /* A container's own nodes are no part worth listing, once it is known what they hold. */
    bool is_told = suspect->payload.amount.count && suspect->path.length - last <= NEAR_STEPS &&
                   suspect->accumulation.kind != ACCUMULATES_LINKS &&
                   holder_last_own(&suspect->holder) &&
                   holder_last_own(&suspect->holder)->step <= last;
    size_t next_link = last + 1;
    while (next_link < suspect->path.length && leads_inside(suspect->path.steps[next_link].link))
        next_link++;
    is_told |= next_link + 1 == suspect->path.length &&
               suspect->accumulation.kind == ACCUMULATES_NOTHING &&
               is_element_link(suspect_step(suspect)->link) &&
               role_of_node(namer->interpreter, suspect->path.steps[last].node) == ROLE_COLLECTION;
    if (!is_told && !list_own_part(suspect, namer->error))
        return false;
    uint32_t node = suspect->path.steps[last].node;
    enum role role = role_of_node(namer->interpreter, node);
    bool is_linked = false;
    for (size_t i = last + 1; role == ROLE_PLAIN && i < suspect->path.length; i++)
        is_linked |= heap_type_of(namer->heap, suspect->path.steps[i].node) ==
                     heap_type_of(namer->heap, node);
    suspect->path.length = suspect->common_steps = last + 1;
    suspect->count = 1;
    suspect->one_holder = true;
    suspect->accumulation.kind =
        role == ROLE_COLLECTION || role == ROLE_ARRAY ? ACCUMULATES_ELEMENTS
        : is_linked && last == anchor->term.step &&
                owner_of_type(namer->interpreter, heap_type_of(namer->heap, node)) ==
                    OWNER_APPLICATION
            ? ACCUMULATES_LINKS
            : ACCUMULATES_NOTHING;
    suspect->accumulation.members.count = 1;
    suspect->accumulation.members.at[0] = locator_position(&surroundings->locator, node);
    /* The part may have had the application's own elements, where the container has not. */
    if (!suspect->payload.amount.count && role == ROLE_COLLECTION &&
        !find_payload(namer, weights, &suspect->charged, node, false, &suspect->payload))
        return false;
    return array_push(&suspect->charged, namer->error, suspect->accumulation.members.at[0]) &&
           namer_read_holder(namer, &suspect->path, &suspect->holder);
}

/* Finding the objects that a detector reads, on a suspect's path or in what it retains. */
#include "base/quantity.h"
#include "languages/java/causes/detectors.h"

#include <string.h>

const struct step *step_through(const struct heap *heap, const struct path *path,
                                const char *class_name, const char *field)
{
    for (const struct step *step = path->steps + path->length; step-- > path->steps;)
        if (step->via.kind == FIELD_INSTANCE && strcmp(step->via.name, field) == 0 &&
            strcmp(heap_type_name(heap, step->via.declared_in), class_name) == 0)
            return step;
    return NULL;
}

uint32_t position_of_bulk(const struct namer *namer, const struct suspect *suspect,
                          const char *class_name)
{
    const struct tree *tree = namer->tree;
    const u32_array *members = &suspect->accumulation.members;
    uint32_t position = members->at[members->count / 2];
    uint64_t half = tree_retained(tree, position) / 2;
    for (unsigned depth = 0;
         depth < MOST_WRAPPERS && position != NONE && tree_retained(tree, position) >= half;
         depth++) {
        if (java_extends(namer->heap, tree_type_at(tree, namer->heap, position), class_name))
            return position;
        /* Only a wrapper is looked through, and it has few objects of its own. */
        enum role role = role_of_node(namer->interpreter, tree->node.at[position]);
        if (role != ROLE_COLLECTION && role != ROLE_STACK)
            break;
        position = tree_heaviest_child(tree, position, UINT16_MAX);
    }
    return NONE;
}

/* With `sample->count` known, takes one from each of so many equal stretches. Where in its stretch
 * varies, so that a pattern such as every other one does not decide what is seen. */
static uint64_t next_to_take(const struct sample *sample)
{
    uint64_t stretches = MIN(sample->count, SAMPLE_SIZE);
    if (sample->taken == stretches)
        return UINT64_MAX;
    uint64_t first = sample->taken * sample->count / stretches;
    uint64_t length = (sample->taken + 1) * sample->count / stretches - first;
    return first + (sample->taken * UINT64_C(2654435761) >> 16) % length;
}

enum { UNASKED, WANTED, UNWANTED };
#define POSITIONS_AT_ONCE 16

/* The next position whose shape may be wanted, or `end`. */
static uint32_t skip_unwanted(const struct tree *tree, const uint8_t *by_shape, size_t at,
                              size_t end)
{
    for (; at + POSITIONS_AT_ONCE <= end; at += POSITIONS_AT_ONCE) {
        uint8_t all = UNWANTED;
#pragma GCC unroll 16
        for (size_t i = 0; i < POSITIONS_AT_ONCE; i++)
            all &= by_shape[tree_shape_at(tree, at + i)];
        if (!all)
            break;
    }
    while (at < end && by_shape[tree_shape_at(tree, at)] == UNWANTED)
        at++;
    return (uint32_t)at;
}

bool sample_instances(const struct namer *namer, const u32_array *under, class_test *is_wanted,
                      struct sample *sample)
{
    const struct tree tree = *namer->tree;
    SCOPED_ARRAY u8_array answers = {0}; /* by shape */
    if (!array_resize(&answers, namer->heap->shapes.count, namer->error))
        return false;
    sample->count = sample->taken = 0;
    /* The first pass only counts. */
    for (unsigned pass = 0; pass < (sample->count ? 2 : 1); pass++) {
        uint64_t seen = 0;
        uint64_t next = next_to_take(sample);
        for (size_t i = 0; i < under->count; i++) {
            for (uint32_t at = under->at[i], end = tree_end(&tree, at); at < end; at++) {
                if ((at = skip_unwanted(&tree, answers.at, at, end)) == end)
                    break;
                uint8_t *answer = &answers.at[tree_shape_at(&tree, at)];
                if (*answer == UNASKED)
                    *answer = is_wanted(&namer->interpreter->inspector, tree.node.at[at])
                                  ? WANTED
                                  : UNWANTED;
                if (*answer == WANTED && seen++ == next) {
                    sample->positions[sample->taken++] = at;
                    next = next_to_take(sample);
                }
            }
        }
        sample->count = seen;
    }
    return true;
}

void add_share_of_sample(const struct sample *sample, size_t matches, const char *noun,
                         struct text *text)
{
    if (sample->taken < sample->count)
        text_printf(text, "In a sample of its %s %s, %s", readable_count(sample->count).text, noun,
                    matches == sample->taken
                        ? "all"
                        : readable_share(share_of(matches, sample->taken)).text);
    else
        text_printf(text, "Of its %s %s, %s", readable_count(sample->count).text, noun,
                    matches == sample->taken ? "all" : readable_count(matches).text);
}

const struct step *step_to_pile(const struct namer *namer, const struct suspect *suspect,
                                class_test *is_wanted)
{
    const struct suspect *part = largest_part(suspect);
    const struct step *anchor = part->path.steps + holder_anchor(&part->holder)->step;
    for (const struct step *step = suspect_step(part); step >= anchor; step--) {
        if (is_wanted(&namer->interpreter->inspector, step->node))
            return step;
        if (step == anchor ||
            (is_element_link(step->link) && step < part->path.steps + part->common_steps))
            break;
    }
    return NULL;
}

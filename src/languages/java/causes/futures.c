/* Futures that have not completed: one with very many callbacks, or very many in a collection. */
#include "languages/java/causes/detectors.h"

#include <string.h>

#define FEWEST_CALLBACKS 16

static const struct cause CALLBACKS = {
    "pending-future",
    "This future has not completed, and until it does it keeps every callback that was added to "
    "it, with all that the callback refers to.",
    "Do not chain short-lived work to a long-lived future; keep callbacks where they can be "
    "removed, or complete the future.",
};

static const struct cause UNANSWERED = {
    "pending-future",
    "These futures have not completed, and each is kept here with its callbacks meanwhile.",
    "Give each a timeout, and remove it when it completes, fails or times out.",
};

/* A class is matched by the end of its name, since libraries are often shaded. */
static const struct future_class {
    const char *name;
    const char *result; /* null until it completes */
    const char *callbacks;
} FUTURES[] = {
    {"java.util.concurrent.CompletableFuture", "result", "stack"},
    {".util.concurrent.AbstractFuture", "value", "listeners"},
    {".util.concurrent.DefaultPromise", "result", "listeners"},
};

/* NULL if the node is no future. Sets `*result` to the field. */
static const struct future_class *read_future(struct inspector *inspector, uint32_t node,
                                              struct field *result)
{
    const struct heap *heap = inspector->heap;
    for (uint32_t type = heap_type_of(heap, node); type != NONE;
         type = heap->types.at[type].super) {
        const char *name = heap_type_name(heap, type);
        for (const struct future_class *row = FUTURES; row < FUTURES + COUNT_OF(FUTURES); row++)
            if (ends_with(name, row->name) &&
                inspect_declared_field(inspector, node, name, row->result, result))
                return row;
    }
    return NULL;
}

static bool is_future(struct inspector *inspector, uint32_t node)
{
    return read_future(inspector, node, &(struct field){0});
}

static bool is_mostly_in(const struct namer *namer, uint32_t position, const char *field)
{
    const struct tree *tree = namer->tree;
    uint32_t heaviest = tree_heaviest_child(tree, position, UINT8_MAX);
    return heaviest != NONE &&
           tree->node.at[heaviest] ==
               inspect_reference(&namer->interpreter->inspector, tree->node.at[position], field);
}

static bool has_many_callbacks(struct namer *namer, const struct suspect *part)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    const struct step *steps = part->path.steps;
    const struct step *last = suspect_step(part);
    size_t first = holder_anchor(&part->holder)->step;
    bool is_many =
        part->count >= FEWEST_CALLBACKS || part->payload.amount.count >= FEWEST_CALLBACKS ||
        part->accumulation.kind == ACCUMULATES_LINKS ||
        (part->accumulation.kind == ACCUMULATES_ELEMENTS &&
         java_describe_collection(namer->interpreter, last->node, false).size >= FEWEST_CALLBACKS);
    for (size_t i = first; is_many && i < MIN(part->common_steps, part->path.length); i++) {
        struct field result;
        const struct future_class *row = read_future(inspector, steps[i].node, &result);
        if (!row || result.target != NONE)
            continue;
        /* A chain of futures is linked through their callbacks. */
        if (steps + i == last)
            return part->accumulation.kind == ACCUMULATES_LINKS ||
                   is_mostly_in(namer, part->accumulation.members.at[0], row->callbacks);
        /* What lies in one callback's own fields is that callback's affair. */
        bool in_callbacks = steps[i + 1].via.kind == FIELD_INSTANCE &&
                            strcmp(steps[i + 1].via.name, row->callbacks) == 0;
        for (size_t j = i + 2; j < MIN(part->common_steps, part->path.length); j++)
            in_callbacks &= steps[j].via.kind == FIELD_INSTANCE &&
                            (strcmp(steps[j].via.name, row->callbacks) == 0 ||
                             strcmp(steps[j].via.name, "next") == 0);
        if (in_callbacks)
            return true;
    }
    return false;
}

bool explain_futures(struct namer *namer, struct suspect *suspect)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    const struct suspect *part = largest_part(suspect);
    if (has_many_callbacks(namer, part)) {
        suspect->cause = &CALLBACKS;
        return true;
    }
    uint32_t element = suspect_step(part)->node;
    if (part->accumulation.kind == ACCUMULATES_ELEMENTS)
        element = java_describe_collection(namer->interpreter, element, true).element.node;
    else if (part->count < FEWEST_CALLBACKS)
        return true;
    struct sample futures = {0};
    if (element != NONE && is_future(inspector, element) &&
        !sample_instances(namer, &suspect->charged, is_future, &futures))
        return false;
    size_t pending = 0;
    for (size_t i = 0; i < futures.taken; i++) {
        struct field result;
        pending += read_future(inspector, namer->tree->node.at[futures.positions[i]], &result) &&
                   result.target == NONE;
    }
    if (futures.count < FEWEST_CALLBACKS || pending * 4 < futures.taken * 3)
        return true;
    suspect->cause = &UNANSWERED;
    add_share_of_sample(&futures, pending, "futures", &suspect->evidence);
    text_add(&suspect->evidence, " are pending.");
    return true;
}

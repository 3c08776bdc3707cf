#include "analysis/suspects/causes.h"

#include <string.h>

const struct cause LISTENERS = {
    "listeners",
    "Listeners are added here and never removed, and each keeps alive whatever it captured.",
    "Remove each listener when its owner is closed, passing the very object that was added.",
};

/* A dump has no interfaces, so a list of listeners is known by its own name or by theirs. */
static bool speaks_of_listeners(const char *name)
{
    static const char *const WORDS[] = {"listener",     "observer", "subscriber",
                                        "subscription", "callback", "watcher"};
    for (size_t i = 0; name && i < COUNT_OF(WORDS); i++)
        if (strcasestr(name, WORDS[i]))
            return true;
    return false;
}

static bool is_list(const struct namer *namer, uint32_t node)
{
    enum role role = role_of_node(namer->interpreter, node);
    return role == ROLE_COLLECTION || role == ROLE_ARRAY;
}

static void explain_listeners(const struct namer *namer, struct suspect *suspect)
{
    struct interpreter *interpreter = namer->interpreter;
    const struct path *path = &suspect->path;
    const struct step *last = suspect_step(suspect);
    const struct step *anchor = path->steps + holder_anchor(&suspect->holder)->step;
    /* One big object under a listener is that listener's own affair. */
    for (const struct step *step = suspect->count == 1 ? last : anchor; step <= last; step++)
        if (is_list(namer, step->node) && is_named_link(step->link) &&
            speaks_of_listeners(step->via.name))
            suspect->cause = &LISTENERS;
    uint32_t element = last->link == LINK_ELEMENT ? last->node : NONE;
    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS)
        element =
            interpreter->language->describe_collection(interpreter, last->node, true).element.node;
    if (element != NONE && speaks_of_listeners(interpreter->language->short_name(
                               heap_class_name(namer->heap, element))))
        suspect->cause = &LISTENERS;
}

/* Every cause is known by the names of fields. */
static const struct detector *detectors_for(const struct namer *namer)
{
    static const struct detector NO_DETECTORS[] = {{0}};
    const struct detector *detectors = namer->interpreter->language->detectors;
    return detectors && !namer->heap->reader->lacks_fields ? detectors : NO_DETECTORS;
}

bool explain_suspect(struct namer *namer, struct suspect *suspect)
{
    if (suspect->scattered)
        return true;
    for (const struct detector *row = detectors_for(namer);
         !suspect->cause && (row->find || row->explain); row++)
        if (row->explain && !row->explain(namer, suspect))
            return false;
    if (!suspect->cause && !namer->heap->reader->lacks_fields)
        explain_listeners(namer, suspect);
    return true;
}

bool run_detectors(struct namer *namer, struct suspects *suspects)
{
    for (const struct detector *row = detectors_for(namer); row->find || row->explain; row++)
        if (row->find && !row->find(namer, suspects))
            return false;
    return true;
}

bool name_certain_suspect(struct namer *namer, struct suspects *suspects, u32_array *positions,
                          const struct cause *cause, struct suspect *suspect)
{
    keep_outermost(namer->tree, positions);
    struct accumulation accumulation = {.kind = ACCUMULATES_NOTHING};
    if (!suspects_disclaim(namer, suspects, positions))
        return false;
    array_move(&accumulation.members, positions);
    bool named = name_accumulation(namer, &accumulation, suspect);
    array_free(&accumulation.members);
    suspect->cause = cause;
    suspect->certain = suspect->holders_known = true;
    return named;
}

#include "analysis/suspects/causes.h"

#include "analysis/suspects/contents.h"
#include "base/quantity.h"

#include <string.h>

#define FEWEST_LISTENERS 16

const struct cause LISTENERS = {
    "listeners",
    "Listeners have piled up here, and each keeps alive whatever it captured.",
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

/* A name only says that they are listeners. What shows that they were forgotten is that there are
 * many, and that nothing but the list keeps them, though whoever meant to remove one would. */
static bool explain_list(const struct namer *namer, const struct step *list,
                         struct suspect *suspect)
{
    struct interpreter *interpreter = namer->interpreter;
    if (joint_owners(suspect) || (suspect->others.count && list != suspect_step(suspect)))
        return true;
    struct collection listeners =
        interpreter->language->describe_collection(interpreter, list->node, true);
    if (listeners.element.node == NONE ||
        role_of_node(interpreter, listeners.element.node) == ROLE_DATA)
        return true;
    uint32_t type = heap_type_of(namer->heap, listeners.element.node);
    /* A plain object may have a list for each event. */
    bool by_event = interpreter->language->has_module_scopes && list > suspect->path.steps &&
                    is_named_link(list[-1].link) && speaks_of_listeners(list[-1].via.name);
    if (!by_event && !(is_named_link(list->link) && speaks_of_listeners(list->via.name)) &&
        (is_literal_type(interpreter, type) ||
         !speaks_of_listeners(
             interpreter->language->short_name(heap_type_name(namer->heap, type)))))
        return true;
    SCOPED(contents_free) struct contents contents = {0};
    if (!find_contents(namer->heap, namer->tree, &suspect->charged, NULL, &contents, namer->error))
        return false;
    /* The suspect may be only what each of them captured. */
    uint64_t kept =
        MAX(count_of_type(&contents, type), list == suspect_step(suspect) ? 0 : suspect->count);
    if (kept < FEWEST_LISTENERS || (listeners.element.typical && kept * 2 < listeners.size))
        return true;
    suspect->cause = &LISTENERS;
    kept = list < suspect->path.steps + suspect->common_steps && listeners.size_known
               ? MIN(kept, listeners.size)
               : kept;
    text_printf(&suspect->evidence, "Nothing else keeps %s of them.", readable_count(kept).text);
    return true;
}

/* One big object under a listener is that listener's own affair, so only a list that the suspect
 * is, or is spread over, counts. */
static bool explain_listeners(const struct namer *namer, struct suspect *suspect)
{
    const struct step *steps = suspect->path.steps;
    size_t first = suspect->path.length - 1;
    if (suspect->count != 1 && suspect->common_steps)
        first = MIN(first, suspect->common_steps - 1);
    while (first && leads_inside(steps[first].link))
        first--;
    for (size_t i = first; i < suspect->path.length && !suspect->cause; i++)
        if (is_list(namer, steps[i].node) && !leads_inside(steps[i].link) &&
            !explain_list(namer, &steps[i], suspect))
            return false;
    return true;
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
    return suspect->cause || namer->heap->reader->lacks_fields || explain_listeners(namer, suspect);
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

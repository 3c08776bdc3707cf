/* A dump has no interfaces, so a list of listeners is known by its own name or by theirs. */
#include "causes/detectors.h"

#include <string.h>

static const struct cause LISTENERS = {
    "listeners",
    "Listeners are added here and never removed, and each keeps alive whatever it captured.",
    "Remove each listener when its owner is closed, passing the very object that was added.",
};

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

bool explain_listeners(struct namer *namer, struct suspect *suspect)
{
    struct interpreter *interpreter = namer->interpreter;
    const struct path *path = &suspect->path;
    const struct step *last = suspect_step(suspect);
    const struct step *anchor = path->steps + interpreter->language->find_anchor(interpreter, path);
    /* One big object under a listener is that listener's own affair. */
    for (const struct step *step = suspect->count == 1 ? last : anchor; step <= last; step++) {
        /* Node's EventEmitter has a list for each event in `_events`. */
        bool of_event =
            step > path->steps && step[-1].via.name && strcmp(step[-1].via.name, "_events") == 0;
        if (is_list(namer, step->node) && (of_event || speaks_of_listeners(step->via.name)))
            suspect->cause = &LISTENERS;
    }
    uint32_t element = last->element ? last->node : NONE;
    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS)
        element =
            interpreter->language->describe_collection(interpreter, last->node, true).element.node;
    if (element != NONE && speaks_of_listeners(interpreter->language->short_name(
                               heap_class_name(namer->heap, element))))
        suspect->cause = &LISTENERS;
    return true;
}

/* What Node itself keeps: open handles, and the modules that it has loaded. */
#include "languages/javascript/causes/detectors.h"

static const struct cause OPEN_HANDLES = {
    "open-handles",
    "Node keeps a socket, server, watcher or child process until it is closed, and with it its "
    "listeners and properties.",
    "Close or destroy each one when its work is done, and give sockets a timeout.",
};

static const struct cause MODULE_CACHE = {
    "module-cache",
    "Node keeps every ES module that was imported, and each new URL or query makes another.",
    "Import each file once, or reload code in a worker that can be ended.",
};

static const struct phrase HANDLES = {ANCHOR_ROOT, "open handles$links", NULL};

/* A handle has the program's object for it under a symbol. */
bool js_explain_handles(struct namer *namer, struct suspect *suspect)
{
    struct term *anchor = suspect->holder.terms;
    if (anchor->phrase->kind != ANCHOR_ROOT || suspect->count < FEWEST)
        return true;
    for (size_t i = suspect->common_steps; i < suspect->path.length; i++) {
        if (inspect_reference(&namer->interpreter->inspector, suspect->path.steps[i].node,
                              "<symbol owner_symbol>") == NONE)
            continue;
        suspect->cause = &OPEN_HANDLES;
        anchor->phrase = &HANDLES;
        break;
    }
    return true;
}

bool js_explain_modules(struct namer *namer, struct suspect *suspect)
{
    if (holder_anchor(&suspect->holder)->owner == OWNER_RUNTIME &&
        js_is_a(namer->heap, suspect_step(suspect)->node, "LoadCache"))
        suspect->cause = &MODULE_CACHE;
    return true;
}

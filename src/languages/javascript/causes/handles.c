/* What Node itself keeps: open handles, and the modules that it has loaded. */
#include "languages/javascript/causes/detectors.h"

#include <string.h>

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

static const struct cause MODULE_CHILDREN = {
    "module-children",
    "A module lists all that it has required, even those that were deleted from require.cache.",
    "Take the old copy out of module.children too.",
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

static const char *file_of(struct namer *namer, uint32_t module)
{
    return js_name_of(namer->heap,
                      inspect_reference(&namer->interpreter->inspector, module, "filename"));
}

/* How many modules in a list have the same file as the one in its middle. */
static size_t count_copies(struct namer *namer, uint32_t list)
{
    struct edge_range edges = graph_edges(&namer->heap->graph, list);
    const char *file =
        edges.begin < edges.end ? file_of(namer, edges.begin[(edges.end - edges.begin) / 2]) : "";
    size_t copies = 0;
    for (const uint32_t *edge = edges.begin; *file && edge < edges.end; edge++)
        copies += strcmp(file_of(namer, *edge), file) == 0;
    return copies;
}

bool js_explain_modules(struct namer *namer, struct suspect *suspect)
{
    if (holder_anchor(&suspect->holder)->owner == OWNER_RUNTIME &&
        js_is_a(namer->heap, suspect_step(suspect)->node, "LoadCache"))
        suspect->cause = &MODULE_CACHE;
    const struct step *step = suspect_step(suspect);
    if (step->via.name && strcmp(step->via.name, "children") == 0 &&
        js_is_a(namer->heap, step->from, "Module") && count_copies(namer, step->node) >= FEWEST)
        suspect->cause = &MODULE_CHILDREN;
    return true;
}

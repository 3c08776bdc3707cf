/* A promise that never settles, and the functions that wait for it. */
#include "languages/javascript/causes/detectors.h"

#include "base/quantity.h"
#include "languages/javascript/constants.h"

#include <string.h>

#define MOST_BRANCHES 16

static const struct cause PENDING_PROMISE = {
    "pending-promise",
    "This promise has not settled, and keeps every function that waits for it.",
    "Settle it, or wait for a promise of each operation's own, or use an AbortSignal's listener "
    "and remove that.",
};

/* For `await`, the handler is the engine's, and its context has the suspended call. */
static uint32_t function_behind(struct namer *namer, uint32_t handler)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    if (js_script_of(inspector, handler) != NONE)
        return handler;
    uint32_t context = js_internal(inspector, handler, "context");
    return js_internal(inspector, js_internal(inspector, context, "extension"), "function");
}

/* A race that has been won keeps nothing of its caller, so that is looked for in the code. */
static bool explain_race(struct namer *namer, struct suspect *suspect)
{
    SCOPED_ARRAY js_callers callers = {0};
    text_add(&suspect->evidence, "These settle other promises, as Promise.race has them do, and "
                                 "each keeps that other promise's result.");
    if (!js_find_callers(namer->interpreter, "race", NONE, &callers, namer->error))
        return false;
    js_add_callers(namer->interpreter, " Promise.race is called in ", &callers, &suspect->evidence);
    return true;
}

/* As `last = last.then(...)` makes: each has one function waiting, which leads to the next. */
static bool explain_chain(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    uint32_t type = heap_type_of(heap, suspect_step(suspect)->node);
    uint64_t length = 0;
    if (suspect->count != 1 || !js_is_a(heap, suspect_step(suspect)->node, "Promise"))
        return true;
    for (uint32_t at = suspect->accumulation.members.at[0]; at != NONE;
         at = tree_heaviest_child(tree, at, MOST_BRANCHES))
        length += tree_type_at(tree, heap, at) == type;
    if (length < FEWEST)
        return true;
    suspect->cause = &PENDING_PROMISE;
    text_printf(&suspect->evidence,
                "It leads a chain of at least %s promises, each of which waits for the one before.",
                readable_count(length).text);
    return true;
}

bool js_explain_promise(struct namer *namer, struct suspect *suspect)
{
    uint32_t promise = suspect_step(largest_part(suspect))->node;
    if (!js_is_a(namer->heap, promise, "Promise"))
        return true;
    struct collection waiting = js_describe_collection(namer->interpreter, promise, true);
    if (waiting.element.node == NONE)
        return true;
    if (waiting.size < FEWEST)
        return explain_chain(namer, suspect);
    suspect->cause = &PENDING_PROMISE;
    uint32_t function = function_behind(namer, waiting.element.node);
    if (function == NONE)
        return explain_race(namer, suspect);
    js_add_function_sentence(namer,
                             function == waiting.element.node ? "One that was passed to then() is "
                                                              : "One that awaits it is ",
                             function, suspect);
    return true;
}

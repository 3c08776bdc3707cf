/* A promise that never settles, and the functions that wait for it. */
#include "languages/javascript/causes/detectors.h"

#include "languages/javascript/constants.h"

#include <string.h>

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

bool js_explain_promise(struct namer *namer, struct suspect *suspect)
{
    uint32_t promise = suspect_step(largest_part(suspect))->node;
    if (!js_is_a(namer->heap, promise, "Promise"))
        return true;
    struct collection waiting = js_describe_collection(namer->interpreter, promise, true);
    if (waiting.size < FEWEST || waiting.element.node == NONE)
        return true;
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

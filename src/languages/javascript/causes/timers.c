/* Timers that are never cleared, and the stores of an AsyncLocalStorage that they keep. */
#include "languages/javascript/causes/detectors.h"

#include "analysis/suspects/contents.h"
#include "base/radix_sort.h"

#include <string.h>

static const struct cause TIMERS = {
    "timers",
    "A pending timer keeps its callback, and all that the callback captured.",
    "Call clearInterval or clearTimeout when the timer's owner is closed.",
};

static const struct cause ASYNC_STORE = {
    "async-local-storage",
    "A timer keeps the AsyncLocalStorage stores that were current when it was set, even if its "
    "callback never uses them.",
    "Set long timers outside the request's context, in storage.exit(), or clear them sooner.",
};

static const struct phrase KEPT_BY_TIMERS = {TERM_CLAUSE, ", which pending timers keep", NULL};

/* Node 24 has all the stores in a frame, and older versions each in a property of the timer. */
static bool is_mostly_store(struct namer *namer, uint32_t timer)
{
    uint32_t heaviest = tree_heaviest_child(namer->tree, timer, UINT32_MAX);
    struct field field;
    return heaviest != NONE &&
           tree_retained(namer->tree, heaviest) > tree_retained(namer->tree, timer) / 2 &&
           inspect_edge(&namer->interpreter->inspector, js_node_at(namer, timer),
                        js_node_at(namer, heaviest), &field) &&
           field.name &&
           (strcmp(field.name, "<symbol kResourceStore>") == 0 ||
            strcmp(field.name, "<symbol kAsyncContextFrame>") == 0);
}

static bool add_timers(struct namer *namer, struct suspects *suspects, u32_array *positions)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    uint32_t typical = positions->at[positions->count / 2];
    uint32_t timer = js_node_at(namer, typical);
    SCOPED(suspect_free) struct suspect suspect = {0};
    if (!name_certain_suspect(namer, suspects, positions,
                              is_mostly_store(namer, typical) ? &ASYNC_STORE : &TIMERS, &suspect))
        return false;
    /* The program may have kept each timer, but it is the runtime that keeps them going. */
    if (holder_anchor(&suspect.holder)->phrase != &JS_TIMER) {
        uint32_t callback = js_callback_of(inspector, timer);
        struct other_holder other = {suspect.path, .holder = suspect.holder};
        suspect.holder.count = 0;
        struct term *term = holder_add(&suspect.holder, &JS_TIMER, callback);
        term->step = (uint32_t)suspect.path.length - 1;
        term->owner = js_owner_of_function(namer->interpreter, callback);
        if (!suspect.scattered && !holder_is_runtimes_own(&other.holder) &&
            !add_other_holder(namer->interpreter, &suspect, &other, namer->error))
            return false;
        suspect.scattered = false;
    }
    return find_payload(namer, &suspects->weights, &suspect.accumulation.members, timer, false,
                        &suspect.payload) &&
           suspects_add(namer, suspects, &suspect);
}

/* Node links the timers of one duration both ways, whoever set them. They are told apart by their
 * callbacks' code. */
bool js_find_timers(struct namer *namer, struct suspects *suspects)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    uint32_t type = heap_type_named(namer->heap, "Timeout");
    SCOPED_ARRAY u64_array timers = {0}; /* pair_key(its callback's code, position) */
    for (uint32_t at = 1; type != NONE && at < namer->tree->node.count; at++) {
        if (tree_type_at(namer->tree, namer->heap, at) != type)
            continue;
        uint32_t next = inspect_reference(inspector, js_node_at(namer, at), "_idleNext");
        uint32_t callback = js_callback_of(inspector, js_node_at(namer, at));
        if ((js_is_a(namer->heap, next, "Timeout") || js_is_a(namer->heap, next, "TimersList")) &&
            js_is_a(namer->heap, callback, "Function") &&
            !array_push(&timers, namer->error,
                        pair_key(js_internal(inspector, callback, "shared"), at)))
            return false;
    }
    radix_sort_by_high_half(&timers, NONE);
    for (size_t first = 0, end = 0; first < timers.count; first = end) {
        SCOPED_ARRAY u32_array positions = {0};
        for (; end < timers.count && timers.at[end] >> 32 == timers.at[first] >> 32; end++)
            if (!array_push(&positions, namer->error, (uint32_t)timers.at[end]))
                return false;
        keep_outermost(namer->tree, &positions);
        if (positions.count >= FEWEST &&
            weight_of_all(&suspects->weights, &positions) >= suspects->threshold &&
            !add_timers(namer, suspects, &positions))
            return false;
    }
    return true;
}

/* What piles up may be only the variables of callbacks, which are the runtime's to keep. */
bool js_explain_timers(struct namer *namer, struct suspect *suspect)
{
    const struct step *timer = js_step_to_many(namer, suspect, "Timeout");
    if (timer ? !(timer->via.name && starts_with(timer->via.name, "_idle"))
              : !js_step_to_many(namer, suspect, "DOMTimer"))
        return true;
    suspect->cause = &TIMERS;
    if (holder_anchor(&suspect->holder)->phrase->kind == ANCHOR_VARIABLE)
        holder_add(&suspect->holder, &KEPT_BY_TIMERS, NONE);
    return true;
}

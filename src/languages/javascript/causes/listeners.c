/* Listeners that are never removed, from an EventEmitter or an EventTarget. */
#include "languages/javascript/causes/detectors.h"

#include "languages/javascript/constants.h"

#include <string.h>

#define MOST_EVENTS_NAMED 3

static const char *const DOM_EVENTS[] = {"abort",
                                         "animationend",
                                         "beforeunload",
                                         "blur",
                                         "change",
                                         "click",
                                         "close",
                                         "contextmenu",
                                         "copy",
                                         "dblclick",
                                         "dragend",
                                         "dragover",
                                         "dragstart",
                                         "drop",
                                         "error",
                                         "focus",
                                         "focusin",
                                         "focusout",
                                         "fullscreenchange",
                                         "hashchange",
                                         "input",
                                         "keydown",
                                         "keypress",
                                         "keyup",
                                         "load",
                                         "message",
                                         "mousedown",
                                         "mouseenter",
                                         "mouseleave",
                                         "mousemove",
                                         "mouseout",
                                         "mouseover",
                                         "mouseup",
                                         "offline",
                                         "online",
                                         "orientationchange",
                                         "pagehide",
                                         "pageshow",
                                         "paste",
                                         "pointerdown",
                                         "pointermove",
                                         "pointerup",
                                         "popstate",
                                         "resize",
                                         "scroll",
                                         "selectionchange",
                                         "storage",
                                         "submit",
                                         "touchend",
                                         "touchmove",
                                         "touchstart",
                                         "transitionend",
                                         "unload",
                                         "visibilitychange",
                                         "wheel"};

static const struct phrase KEPT_AS_LISTENER = {TERM_CLAUSE, ", which is an event listener", NULL};
static const struct phrase KEPT_BY_TARGET = {TERM_CLAUSE,
                                             ", which is an event listener of $subject", NULL};

/* What piles up may be only the variables of an emitter's listeners. */
static void explain_captured(struct namer *namer, struct suspect *suspect)
{
    const struct path *path = &suspect->path;
    bool is_captured = holder_anchor(&suspect->holder)->phrase->kind == ANCHOR_VARIABLE;
    for (size_t i = 1; is_captured && !suspect->cause && i < suspect->common_steps; i++) {
        const char *before = path->steps[i - 1].via.name;
        if (before && strcmp(before, "_events") == 0 && i + 2 >= suspect->common_steps &&
            role_of_node(namer->interpreter, path->steps[i].node) == ROLE_COLLECTION &&
            js_step_to_many(namer, suspect, "Function")) {
            suspect->cause = &LISTENERS;
            holder_add_step(namer->interpreter, &suspect->holder, &JS_EVENT, path, i);
        }
    }
}

/* An EventTarget of Node's has a list for each event in a map. One big object under a listener is
 * that listener's own affair. */
bool js_explain_listeners(struct namer *namer, struct suspect *suspect)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    const struct term *event = holder_find(&suspect->holder, &JS_EVENT);
    const struct suspect *part = largest_part(suspect);
    if (event && (suspect->count != 1 || event->node == suspect_step(suspect)->node))
        suspect->cause = &LISTENERS;
    for (size_t i = 1; i < part->path.length && !suspect->cause; i++) {
        const struct step *step = &part->path.steps[i];
        const char *name = step->via.name ? step->via.name : "";
        if (!js_is_a(namer->heap, step->node, "Listener") ||
            (strcmp(name, "next") != 0 && strcmp(name, "previous") != 0))
            continue;
        uint32_t last = step->node;
        size_t count = 1;
        for (uint32_t next = 0;
             count < FEWEST &&
             js_is_a(namer->heap, next = inspect_reference(inspector, last, "next"), "Listener");
             count++)
            last = next;
        uint32_t callback = inspect_reference(inspector, last, "listener");
        if (count < FEWEST || callback == NONE ||
            (part->count == 1 && !js_is_a(namer->heap, suspect_step(part)->node, "Listener")))
            continue;
        suspect->cause = &LISTENERS;
        js_add_function_sentence(namer, "They were added with addEventListener, such as ", callback,
                                 suspect);
    }
    if (!suspect->cause)
        explain_captured(namer, suspect);
    return true;
}

/* A browser's snapshot has no event's name, but the function that added the listener has it among
 * its constants. */
static bool add_events(struct namer *namer, uint32_t listener, struct suspect *suspect)
{
    struct interpreter *interpreter = namer->interpreter;
    struct inspector *inspector = &interpreter->inspector;
    SCOPED_ARRAY js_callers adders = {0};
    const char *events[MOST_EVENTS_NAMED + 1];
    size_t count = 0;
    if (!js_find_callers(interpreter, "addEventListener", js_script_of(inspector, listener),
                         &adders, namer->error))
        return false;
    for (size_t event = 0; event < COUNT_OF(DOM_EVENTS) && count < COUNT_OF(events); event++)
        for (const struct js_caller *adder = adders.at; adder < array_end(&adders); adder++)
            if (js_mentions(inspector, adder, DOM_EVENTS[event]) &&
                js_mentions_function(inspector, adder, listener)) {
                events[count++] = DOM_EVENTS[event];
                break;
            }
    for (size_t i = 0; count <= MOST_EVENTS_NAMED && i < count; i++)
        text_printf(&suspect->evidence, "%s\"%s\"%s",
                    i ? " or " : "The code that adds the listener names the event ", events[i],
                    i + 1 < count ? "" : ".");
    return true;
}

bool js_explain_dom_listeners(struct namer *namer, struct suspect *suspect)
{
    const struct step *steps = suspect->path.steps;
    const struct step *step = js_step_to_many(namer, suspect, "EventListener");
    if (!step)
        return true;
    suspect->cause = &LISTENERS;
    uint32_t target = NONE;
    for (const struct step *at = steps; at < step && at < steps + suspect->common_steps; at++)
        target = ends_with(heap_class_name(namer->heap, at->node), "EventTargetData") ? at->from
                                                                                      : target;
    if (holder_anchor(&suspect->holder)->phrase->kind == ANCHOR_VARIABLE)
        holder_add(&suspect->holder, target == NONE ? &KEPT_AS_LISTENER : &KEPT_BY_TARGET, target);
    if (step + 1 == steps + suspect->path.length || !js_is_a(namer->heap, step[1].node, "Function"))
        return true;
    return add_events(namer, js_unbound(&namer->interpreter->inspector, step[1].node), suspect);
}

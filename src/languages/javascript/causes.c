/* JavaScript's known ways to leak. */
#include "analysis/suspects/causes.h"

#include "analysis/dominators/locator.h"
#include "base/quantity.h"
#include "languages/javascript/javascript.h"

#include <string.h>

/* Fewer timers, listeners or the like than this are no pile. */
#define FEWEST 16
#define FEWEST_CONTEXTS 4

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

static const struct cause PENDING_PROMISE = {
    "pending-promise",
    "This promise has not settled, and keeps every function that waits for it.",
    "Settle it, or wait for a promise of each operation's own, or use an AbortSignal's listener "
    "and "
    "remove that.",
};

static const struct cause DETACHED_DOM = {
    "detached-dom",
    "These nodes have left the document, and a reference to any one keeps its whole tree.",
    "When a node is removed, drop the reference to it, or remove the listener that captured it.",
};

static const struct cause SLICES = {
    "sliced-strings",
    "A string made by slice, substring or a match keeps the whole string that it was cut from.",
    "Copy each slice that is kept, as with Buffer.from(slice).toString() or "
    "structuredClone(slice).",
};

static const struct cause VM_CONTEXTS = {
    "vm-contexts",
    "Any function or object from a vm context keeps that context's globals and all its modules.",
    "Undo what code in the context did to shared objects, such as patching a built-in module, and "
    "drop what it returned.",
};

static const struct phrase KEPT_BY_TIMERS = {TERM_CLAUSE, ", which pending timers keep", NULL};
static const struct phrase KEPT_AS_LISTENER = {TERM_CLAUSE, ", which is an event listener", NULL};

static uint32_t node_at(const struct namer *namer, uint32_t position)
{
    return position == NONE ? NONE : namer->tree->node.at[position];
}

/* The last step to an object of that class of which there is one for each of the suspect's. */
static const struct step *step_to_many(const struct namer *namer, const struct suspect *suspect,
                                       const char *class_name)
{
    for (size_t i = suspect->path.length; i-- > suspect->common_steps;)
        if (ends_with(heap_class_name(namer->heap, suspect->path.steps[i].node), class_name))
            return suspect->accumulation.members.count >= FEWEST ? &suspect->path.steps[i] : NULL;
    return NULL;
}

static void add_function_sentence(struct namer *namer, const char *lead, uint32_t function,
                                  struct suspect *suspect)
{
    if (!js_is_a(namer->heap, function, "Function"))
        return;
    text_add(&suspect->evidence, lead);
    js_add_function(&namer->interpreter->inspector, function, &suspect->evidence);
    text_add(&suspect->evidence, ".");
}

/* Timers. */

struct timer {
    uint32_t code; /* of its callback */
    uint32_t position;
};

static int by_code(const void *left, const void *right)
{
    const struct timer *a = left;
    const struct timer *b = right;
    return a->code != b->code ? COMPARE(a->code, b->code) : COMPARE(a->position, b->position);
}

/* Node 24 has all the stores in a frame, and older versions each in a property of the timer. */
static bool is_mostly_store(struct namer *namer, uint32_t timer)
{
    uint32_t heaviest = tree_heaviest_child(namer->tree, timer, UINT32_MAX);
    struct field field;
    return heaviest != NONE &&
           tree_retained(namer->tree, heaviest) > tree_retained(namer->tree, timer) / 2 &&
           inspect_edge(&namer->interpreter->inspector, node_at(namer, timer),
                        node_at(namer, heaviest), &field) &&
           field.name &&
           (strcmp(field.name, "<symbol kResourceStore>") == 0 ||
            strcmp(field.name, "<symbol kAsyncContextFrame>") == 0);
}

static bool add_timers(struct namer *namer, struct suspects *suspects, u32_array *positions)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    uint32_t typical = positions->at[positions->count / 2];
    uint32_t timer = node_at(namer, typical);
    SCOPED(suspect_free) struct suspect suspect = {0};
    if (!name_certain_suspect(namer, suspects, positions,
                              is_mostly_store(namer, typical) ? &ASYNC_STORE : &TIMERS, &suspect))
        return false;
    /* The program may have kept each timer, but it is the runtime that keeps them going. */
    if (holder_anchor(&suspect.holder)->phrase != &JS_TIMER) {
        uint32_t callback = inspect_reference(inspector, timer, "_onTimeout");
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
    return suspects_add(namer, suspects, &suspect);
}

/* Node links the timers of one duration both ways, whoever set them. They are told apart by their
 * callbacks' code. */
static bool find_timers(struct namer *namer, struct suspects *suspects)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    uint32_t type = heap_type_named(namer->heap, "Timeout");
    SCOPED_ARRAY ARRAY(struct timer) timers = {0};
    for (uint32_t at = 1; type != NONE && at < namer->tree->node.count; at++) {
        if (tree_type_at(namer->tree, namer->heap, at) != type)
            continue;
        uint32_t next = inspect_reference(inspector, node_at(namer, at), "_idleNext");
        uint32_t callback = inspect_reference(inspector, node_at(namer, at), "_onTimeout");
        if ((js_is_a(namer->heap, next, "Timeout") || js_is_a(namer->heap, next, "TimersList")) &&
            js_is_a(namer->heap, callback, "Function") &&
            !array_push(&timers, namer->error,
                        (struct timer){js_internal(inspector, callback, "shared"), at}))
            return false;
    }
    array_sort(&timers, by_code);
    for (size_t first = 0, end = 0; first < timers.count; first = end) {
        SCOPED_ARRAY u32_array positions = {0};
        for (; end < timers.count && timers.at[end].code == timers.at[first].code; end++)
            if (!array_push(&positions, namer->error, timers.at[end].position))
                return false;
        keep_outermost(namer->tree, &positions);
        if (positions.count >= FEWEST &&
            weight_of_all(&suspects->weights, &positions) >= suspects->threshold &&
            !add_timers(namer, suspects, &positions))
            return false;
    }
    return true;
}

/* Contexts. */

/* A context's extension is its global object. */
static bool is_main_context(struct namer *namer, uint32_t context)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    for (size_t i = 0; i < namer->heap->roots.count; i++)
        if (namer->heap->roots.at[i].category == ROOT_GLOBAL &&
            js_internal(inspector, context, "extension") == namer->heap->roots.at[i].node)
            return true;
    return false;
}

/* A context's objects refer to one another in every direction, so that none of them dominates the
 * rest. They are what a search cannot reach without the context or its global object. */
static bool list_in_contexts(struct namer *namer, const u32_array *contexts, u32_array *positions)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    SCOPED(search_free) struct search search = {0};
    if (!search_init_for_naming(&search, namer->interpreter, namer->tree, namer->error))
        return false;
    search.may_miss = true;
    for (size_t i = 0; i < contexts->count; i++) {
        uint32_t context = node_at(namer, contexts->at[i]);
        uint32_t global = js_internal(inspector, context, "extension");
        search_block(&search, context);
        if (global != NONE)
            search_block(&search, global);
    }
    while (search_step(&search) != NONE) {
    }
    for (uint32_t at = 1; at < namer->tree->node.count; at++) {
        uint32_t node = node_at(namer, at);
        if (search_has_reached(&search, node) && search_parent(&search, node) != node)
            continue;
        if (!array_push(positions, namer->error, at))
            return false;
        at = tree_end(namer->tree, at) - 1;
    }
    return true;
}

static bool find_vm_contexts(struct namer *namer, struct suspects *suspects)
{
    const struct heap *heap = namer->heap;
    SCOPED_ARRAY u32_array contexts = {0};
    SCOPED(suspect_free) struct suspect suspect = {0};
    if (heap_type_named(heap, "Node / ContextifyContext") == NONE &&
        heap_type_named(heap, "Detached Node / ContextifyContext") == NONE)
        return true;
    for (uint32_t node = 0; node < heap->totals.object_count; node++)
        if (role_of_node(namer->interpreter, node) == ROLE_HIDDEN &&
            starts_with(js_name_of(heap, node), "system / NativeContext") &&
            !is_main_context(namer, node) && !array_push(&contexts, namer->error, node))
            return false;
    size_t count = contexts.count;
    if (count < FEWEST_CONTEXTS)
        return true;
    uint32_t example = contexts.at[count / 2];
    SCOPED_ARRAY u32_array positions = {0};
    if (!locate_all(heap, namer->tree, namer->threads, contexts.at, count, namer->error) ||
        !list_in_contexts(namer, &contexts, &positions))
        return false;
    uint64_t bytes = weight_of_all(&suspects->weights, &positions);
    if (bytes < suspects->threshold)
        return true;
    if (!suspects_disclaim(namer, suspects, &positions) ||
        !name_certain_suspect(namer, suspects, &contexts, &VM_CONTEXTS, &suspect) ||
        !find_path_to_node(&namer->paths, example, &suspect.path) ||
        !namer_read_holder(namer, &suspect.path, &suspect.holder))
        return false;
    /* Any object leads to its context by way of its prototype. */
    for (size_t i = suspect.holder.count; i-- > 1;)
        if (suspect.holder.terms[i].name && strcmp(suspect.holder.terms[i].name, "__proto__") == 0)
            suspect.holder.count = i;
    array_move(&suspect.charged, &positions);
    suspect.accumulation.bytes = bytes;
    suspect.accumulation.kind = ACCUMULATES_NOTHING;
    suspect.example = example;
    suspect.count = count;
    suspect.common_steps = MIN(suspect.common_steps, suspect.path.length);
    suspect.scattered = suspect.unrelated = suspect.one_holder = false;
    text_printf(&suspect.evidence, "%s contexts are alive.", readable_count(count).text);
    return suspects_add(namer, suspects, &suspect);
}

/* Listeners. */

/* An EventTarget of Node's has a list for each event in a map. One big object under a listener is
 * that listener's own affair. */
static bool explain_listeners(struct namer *namer, struct suspect *suspect)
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
        add_function_sentence(namer, "They were added with addEventListener, such as ", callback,
                              suspect);
    }
    return true;
}

/* What piles up may be only the variables of callbacks, which are the runtime's to keep. */
static bool explain_callbacks(struct namer *namer, struct suspect *suspect)
{
    const struct path *path = &suspect->path;
    bool is_captured = holder_anchor(&suspect->holder)->phrase->kind == ANCHOR_VARIABLE;
    if (step_to_many(namer, suspect, "Timeout") || step_to_many(namer, suspect, "DOMTimer")) {
        const struct step *timer = step_to_many(namer, suspect, "Timeout");
        if (timer && !(timer->via.name && starts_with(timer->via.name, "_idle")))
            return true;
        suspect->cause = &TIMERS;
        if (is_captured)
            holder_add(&suspect->holder, &KEPT_BY_TIMERS, NONE);
    } else if (step_to_many(namer, suspect, "EventListener")) {
        suspect->cause = &LISTENERS;
        if (is_captured)
            holder_add(&suspect->holder, &KEPT_AS_LISTENER, NONE);
    }
    for (size_t i = 1; is_captured && !suspect->cause && i < suspect->common_steps; i++) {
        const char *before = path->steps[i - 1].via.name;
        if (before && strcmp(before, "_events") == 0 && i + 2 >= suspect->common_steps &&
            role_of_node(namer->interpreter, path->steps[i].node) == ROLE_COLLECTION &&
            step_to_many(namer, suspect, "Function")) {
            suspect->cause = &LISTENERS;
            holder_add_step(namer->interpreter, &suspect->holder, &JS_EVENT, path, i);
        }
    }
    return true;
}

/* Promises. */

/* For `await`, the handler is the engine's, and its context has the suspended call. */
static uint32_t function_behind(struct namer *namer, uint32_t handler)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    if (js_script_of(inspector, handler) != NONE)
        return handler;
    uint32_t context = js_internal(inspector, handler, "context");
    return js_internal(inspector, js_internal(inspector, context, "extension"), "function");
}

static bool explain_promise(struct namer *namer, struct suspect *suspect)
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
        text_add(&suspect->evidence,
                 "These settle other promises, as Promise.race has them do, and each keeps that "
                 "other promise's result.");
    add_function_sentence(namer,
                          function == waiting.element.node ? "One that was passed to then() is "
                                                           : "One that awaits it is ",
                          function, suspect);
    return true;
}

/* Detached nodes. */

static bool is_detached_node(const char *class_name)
{
    static const char *const KINDS[] = {
        "<", "Text", "Comment", "HTML", "SVG", "DocumentFragment", "ShadowRoot"};
    for (size_t i = 0; starts_with(class_name, "Detached ") && i < COUNT_OF(KINDS); i++)
        if (starts_with(class_name + strlen("Detached "), KINDS[i]))
            return true;
    return false;
}

struct forest {
    bitset is_node; /* by type */
    bitset seen;
    u32_array pending;
    uint64_t trees;
    uint64_t nodes;
};

static void forest_free(struct forest *forest)
{
    array_free(&forest->is_node);
    array_free(&forest->seen);
    array_free(&forest->pending);
}

/* Each node refers to its parent and to its first child, so any one leads to its whole tree. */
static bool add_tree(const struct namer *namer, struct forest *forest, uint32_t node)
{
    forest->trees++;
    bitset_add(&forest->seen, node);
    for (;; node = forest->pending.at[--forest->pending.count]) {
        forest->nodes++;
        struct edge_range edges = graph_edges(&namer->heap->graph, node);
        for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
            if (bitset_has(&forest->seen, *edge) ||
                !bitset_has(&forest->is_node, heap_type_of(namer->heap, *edge)))
                continue;
            bitset_add(&forest->seen, *edge);
            if (!array_push(&forest->pending, namer->error, *edge))
                return false;
        }
        if (!forest->pending.count)
            return true;
    }
}

static bool explain_detached(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    SCOPED(forest_free) struct forest forest = {0};
    if (!bitset_init(&forest.is_node, heap->types.count, namer->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (is_detached_node(heap_type_name(heap, type)))
            bitset_add(&forest.is_node, type);
    if (!bitset_count(&forest.is_node))
        return true;
    if (!bitset_init(&forest.seen, graph_node_count(&heap->graph), namer->error))
        return false;
    uint64_t kept = 0;
    for (size_t i = 0; i < suspect->charged.count; i++) {
        uint32_t at = suspect->charged.at[i];
        for (uint32_t end = tree_end(namer->tree, at), counted = at; at < end; at++) {
            if (!bitset_has(&forest.is_node, tree_type_at(namer->tree, heap, at)))
                continue;
            kept += at >= counted ? tree_retained(namer->tree, at) : 0;
            counted = MAX(counted, tree_end(namer->tree, at));
            if (!bitset_has(&forest.seen, node_at(namer, at)) &&
                !add_tree(namer, &forest, node_at(namer, at)))
                return false;
        }
    }
    if (kept < suspect->weight.strong / 4)
        return true;
    if (!explain_callbacks(namer, suspect))
        return false;
    suspect->cause = &DETACHED_DOM;
    text_printf(&suspect->evidence, "Here %s detached tree%s %s nodes.",
                readable_count(forest.trees).text, forest.trees == 1 ? " has" : "s have",
                readable_count(forest.nodes).text);
    return true;
}

/* Slices. */

/* A snapshot has no slice's length, but it does show that nothing else needs the whole. */
static bool explain_slices(struct namer *namer, struct suspect *suspect)
{
    const struct tree *tree = namer->tree;
    uint32_t type = heap_type_named(namer->heap, "(sliced string)");
    struct amount wholes = {0};
    for (size_t i = 0; type != NONE && i < suspect->charged.count; i++)
        for (uint32_t at = suspect->charged.at[i], end = tree_end(tree, at); at < end; at++)
            if (tree_type_at(tree, namer->heap, at) == type && tree_end(tree, at) > at + 1) {
                wholes.count++;
                wholes.bytes += tree_retained(tree, at + 1);
                at = tree_end(tree, at) - 1;
            }
    if (wholes.bytes <= suspect->weight.strong / 2)
        return true;
    suspect->cause = &SLICES;
    text_printf(&suspect->evidence, "Only a slice keeps each of %s strings here, of %s in all.",
                readable_count(wholes.count).text, readable_size(wholes.bytes).text);
    return true;
}

const struct detector JS_DETECTORS[] = {
    {find_timers, explain_detached}, {find_vm_contexts, explain_listeners},
    {NULL, explain_callbacks},       {NULL, explain_promise},
    {NULL, explain_slices},          {0}};

/* Code, with the source that it keeps, is no leak unless one script is there over and over, or many
 * that have no name. */
bool js_excuse_code(const struct namer *namer, const struct suspect *suspect, bool *excused)
{
    const struct tree *tree = namer->tree;
    struct inspector *inspector = &namer->interpreter->inspector;
    uint32_t type = heap_type_named(namer->heap, "(compiled code)");
    SCOPED(map_free) struct map names = {0};
    uint64_t code = 0;
    uint64_t repeated = 0;
    for (size_t i = 0; type != NONE && i < suspect->charged.count; i++) {
        uint32_t at = suspect->charged.at[i];
        for (uint32_t end = tree_end(tree, at), counted = at; at < end; at++) {
            if (tree_type_at(tree, namer->heap, at) != type)
                continue;
            code += at >= counted ? tree_retained(tree, at) : 0;
            counted = MAX(counted, tree_end(tree, at));
            if (js_internal(inspector, node_at(namer, at), "source") == NONE)
                continue;
            uint64_t name = hash_string(js_name_of(namer->heap, node_at(namer, at)));
            repeated += map_get(&names, name) != NONE;
            if (!map_put(&names, name, 0, namer->error))
                return false;
        }
    }
    *excused = code > suspect->weight.strong / 2 && repeated < MAX(FEWEST, names.count);
    return true;
}

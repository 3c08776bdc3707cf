/* Python's known ways to leak. */
#include "analysis/suspects/causes.h"

#include "analysis/dominators/locator.h"
#include "base/quantity.h"
#include "languages/python/python.h"

/* From a list of exceptions to a frame at the end of a long traceback. */
#define DEEPEST_LOOK 64
#define FEWEST_FIGURES 3
#define FEWEST_CALLBACKS 16

static const struct cause LRU_CACHE = {
    "lru-cache",
    "The cache keeps the arguments and the result of each different call, and for a method that "
    "includes self.",
    "Give it a smaller maxsize, call cache_clear(), or cache on the instance instead.",
};

static const struct cause TRACEBACK = {
    "traceback",
    "An exception keeps its traceback, which keeps every frame that it passed through, with all "
    "their locals.",
    "Keep the formatted text rather than the exception, or call traceback.clear_frames() or "
    "with_traceback(None).",
};

static const struct cause KEPT_FRAMES = {
    "frames",
    "A frame, such as inspect.stack() gives, keeps all its locals after its call has returned.",
    "Keep the file and line rather than the frame, as traceback.extract_stack() does.",
};

static const struct cause OPEN_FIGURES = {
    "open-figures",
    "pyplot keeps every figure that it has made until that is closed.",
    "Call plt.close(figure) when it is saved, or make a matplotlib.figure.Figure without pyplot.",
};

static const struct cause LASTING_CALLBACKS = {
    "interpreter-callbacks",
    "The interpreter keeps each of these until the process ends, and with a method its object.",
    "Register one function for all the objects, or call atexit.unregister() when each is closed.",
};

static const struct cause EXIT_STACK = {
    "exit-stack",
    "An ExitStack keeps all that it has entered until it is closed, and this one is still open.",
    "Use a with statement or a stack of its own for each piece of work.",
};

static const struct cause WEAK_MAP = {
    "weak-map",
    "An entry of a WeakKeyDictionary goes only when its key dies, but these values refer to their "
    "own keys.",
    "Have the value refer to its key through a weakref.ref or weakref.proxy, or not at all.",
};

static const struct phrase KEEPS_VARIABLE = {TERM_CLAUSE, ", whose closures keep variable `$name`",
                                             NULL};
static const struct phrase FRAMES_KEEP_LOCAL = {
    TERM_CLAUSE, ", whose frames keep local {`$name` }in $subject", NULL};
static const struct phrase KEEPS_LOCAL = {
    TERM_CLAUSE, ", whose tracebacks keep local {`$name` }in $subject", NULL};

static bool explain_by_holder(struct namer *namer, struct suspect *suspect)
{
    if (holder_anchor(&suspect->holder)->phrase == &PYTHON_LRU_CACHE)
        suspect->cause = &LRU_CACHE;
    else if (holder_anchor(&suspect->holder)->phrase == &PYTHON_CALLBACKS &&
             MAX(suspect->count, suspect->payload.amount.count) >= FEWEST_CALLBACKS)
        suspect->cause = &LASTING_CALLBACKS;
    else if (python_is_a(namer->heap, suspect_step(suspect)->from, "contextlib.ExitStack") ||
             python_is_a(namer->heap, suspect_step(suspect)->from, "contextlib.AsyncExitStack"))
        suspect->cause = &EXIT_STACK;
    return true;
}

static uint32_t largest_child(const struct tree *tree, uint32_t position)
{
    return tree_heaviest_child(tree, position, UINT32_MAX);
}

static uint32_t largest_element(const struct tree *tree, const struct suspect *suspect)
{
    uint32_t first = suspect->accumulation.members.at[0];
    return suspect->accumulation.kind == ACCUMULATES_ELEMENTS ? largest_child(tree, first) : first;
}

/* It states no cause, since the functions may well be wanted. */
static bool name_captured_variable(struct namer *namer, struct suspect *suspect)
{
    const struct tree *tree = namer->tree;
    uint32_t element = largest_element(tree, suspect);
    uint32_t cell = element == NONE ? NONE : largest_child(tree, element);
    struct field variable;
    if (cell != NONE && suspect->accumulation.kind != ACCUMULATES_LINKS &&
        python_is_a(namer->heap, tree->node.at[element], "function") &&
        python_is_a(namer->heap, tree->node.at[cell], "cell") &&
        tree_retained(tree, cell) > tree_retained(tree, element) / 2 &&
        inspect_edge(&namer->interpreter->inspector, tree->node.at[element], tree->node.at[cell],
                     &variable) &&
        variable.kind == FIELD_VARIABLE)
        holder_add(&suspect->holder, &KEEPS_VARIABLE, NONE)->name = variable.name;
    return true;
}

/* A key that only its own entry's value keeps lies under that value in the tree. */
static bool explain_weak_keys(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    const struct step *last = suspect_step(suspect);
    if (suspect->count != 1 || !python_is_a(heap, last->from, "weakref.WeakKeyDictionary"))
        return true;
    uint32_t map = suspect->accumulation.members.at[0];
    SCOPED_ARRAY bitset keys = {0};
    uint64_t count = 0;
    uint64_t kept = 0;
    if (!bitset_init(&keys, graph_node_count(&heap->graph), namer->error))
        return false;
    struct edge_range edges = graph_edges(&heap->graph, last->node);
    for (const uint32_t *edge = edges.begin; edge < edges.end; edge++) {
        struct weak_range weak = heap_weak_edges(heap, *edge);
        count += weak.begin != weak.end;
        if (weak.begin != weak.end)
            bitset_add(&keys, weak.begin->to);
    }
    for (uint32_t at = map; at < tree_end(tree, map); at++)
        kept += bitset_has(&keys, tree->node.at[at]) &&
                strength_of(&tree->strength, tree->node.at[at]) == STRONG;
    if (kept <= count / 2)
        return true;
    suspect->cause = &WEAK_MAP;
    text_printf(&suspect->evidence, "Nothing else keeps %s of the keys.",
                readable_count(kept).text);
    return true;
}

static bool is_finished_frame(const struct heap *heap, uint32_t node)
{
    const struct frame *frame = heap_frame(heap, node);
    return frame && python_is_a(heap, heap->threads.at[frame->thread].node, "frame");
}

/* The ends of a long traceback are unlike the rest. */
static uint32_t typical_finished_frame(const struct namer *namer, uint32_t top)
{
    const struct tree *tree = namer->tree;
    uint32_t best = NONE;
    uint32_t third = (tree_end(tree, top) - top) / 3;
    for (uint32_t at = top + third; at < tree_end(tree, top) - third; at++)
        if (is_finished_frame(namer->heap, tree->node.at[at]) &&
            (best == NONE || tree_retained(tree, at) > tree_retained(tree, best)))
            best = at;
    return best;
}

static bool has_been_raised(const struct namer *namer, uint32_t position)
{
    uint32_t node = namer->tree->node.at[position];
    return role_of_node(namer->interpreter, node) == ROLE_PLAIN &&
           inspect_reference(&namer->interpreter->inspector, node, "__traceback__") != NONE;
}

static bool explain_traceback(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    if (holder_find(&suspect->holder, &PYTHON_TRACEBACK)) {
        suspect->cause = &TRACEBACK;
        return true;
    }
    uint32_t element = largest_element(tree, suspect);
    bool is_linked = suspect->accumulation.kind == ACCUMULATES_LINKS;
    bool is_raised_again = is_linked && python_is_a(heap, tree->node.at[element], "traceback");
    bool is_chain = is_raised_again || (is_linked && has_been_raised(namer, element));
    bool has_traceback = is_chain;
    uint32_t frame = is_chain ? typical_finished_frame(namer, element) : element;
    for (int depth = 0; frame != NONE && !is_finished_frame(heap, tree->node.at[frame]); depth++) {
        has_traceback |=
            python_is_a(heap, tree->node.at[frame], "traceback") || has_been_raised(namer, frame);
        frame = depth < DEEPEST_LOOK ? largest_child(tree, frame) : NONE;
    }
    uint32_t local = frame == NONE ? NONE : largest_child(tree, frame);
    struct field variable;
    if (local == NONE ||
        (!is_chain && tree_retained(tree, frame) < tree_retained(tree, element) / 4) ||
        !inspect_edge(&namer->interpreter->inspector, tree->node.at[frame], tree->node.at[local],
                      &variable))
        return true;
    suspect->cause = has_traceback ? &TRACEBACK : &KEPT_FRAMES;
    if (is_raised_again)
        text_add(&suspect->evidence, "It grows each time that the same exception is raised.");
    holder_add(&suspect->holder, has_traceback ? &KEEPS_LOCAL : &FRAMES_KEEP_LOCAL,
               tree->node.at[frame])
        ->name = variable.name;
    return true;
}

/* What a figure holds is spread over many lists of ticks, paths and buffers. */
static bool find_figures(struct namer *namer, struct suspects *suspects)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    if (heap_type_named(namer->heap, "matplotlib.figure.Figure") == NONE)
        return true;
    uint32_t module = PYTHON.find_global(inspector, "matplotlib._pylab_helpers");
    uint32_t open =
        inspect_reference(inspector, inspect_reference(inspector, module, "Gcf"), "figs");
    uint32_t position = open == NONE ? NONE : tree_position_of(namer->tree, open);
    if (position == NONE || generic_length(inspector, open) < FEWEST_FIGURES ||
        weight_at(&suspects->weights, position) < suspects->threshold)
        return true;
    SCOPED_ARRAY u32_array positions = {0};
    SCOPED(suspect_free) struct suspect suspect = {0};
    if (!array_push(&positions, namer->error, position) ||
        !name_certain_suspect(namer, suspects, &positions, &OPEN_FIGURES, &suspect))
        return false;
    suspect.accumulation.kind = ACCUMULATES_ELEMENTS;
    return suspects_add(namer, suspects, &suspect);
}

/* The object whose death takes this one out of a weak index; NONE if there is none. The entry
 * refers to that object weakly, with a callback, and the object to the entry. Only a sample's
 * callback is looked for, since that is read from the file. */
static uint32_t indexed_by(struct inspector *inspector, uint32_t entry, bool is_sample)
{
    const struct heap *heap = inspector->heap;
    struct edge_range edges = graph_edges(&heap->graph, entry);
    for (const uint32_t *to = edges.begin; to < edges.end; to++) {
        struct weak_range weak = heap_weak_edges(heap, *to);
        if (weak.begin != weak.end && graph_has_edge(&heap->graph, weak.begin->to, entry) &&
            (!is_sample || inspect_reference(inspector, *to, "__callback__") != NONE))
            return weak.begin->to;
    }
    return NONE;
}

/* An index such as an ORM's identity map seems to share its entries with whatever holds the
 * objects. But it lets go by itself, so the suspect is those objects, under their own holder. */
static bool pass_over_weak_index(struct namer *namer, struct suspect *suspect)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    const u32_array *entries = &suspect->accumulation.members;
    SCOPED(suspect_free) struct suspect objects = {.accumulation.kind = ACCUMULATES_NOTHING};
    u32_array *members = &objects.accumulation.members;
    if (entries->count < 2 || indexed_by(inspector, suspect->example, true) == NONE)
        return true;
    for (size_t i = 0; i < entries->count; i++) {
        uint32_t object = indexed_by(inspector, namer->tree->node.at[entries->at[i]], false);
        if (object != NONE && strength_of(&namer->tree->strength, object) == STRONG &&
            !array_push(members, namer->error, object))
            return false;
    }
    if (members->count <= entries->count / 2)
        return true;
    if (!locate_all(namer->heap, namer->tree, namer->threads, members->at, members->count,
                    namer->error))
        return false;
    keep_outermost(namer->tree, members);
    SCOPED(suspect_free) struct suspect named = {0};
    objects.accumulation.bytes = suspect->accumulation.bytes;
    if (!name_accumulation(namer, &objects.accumulation, &named))
        return false;
    array_move(&named.charged, &suspect->charged);
    array_move(&named.growths, &suspect->growths);
    named.weight = suspect->weight;
    named.off_heap = suspect->off_heap;
    struct suspect before = *suspect;
    *suspect = named;
    named = before;
    return true;
}

const struct detector PYTHON_DETECTORS[] = {
    {python_find_tasks, NULL},        {find_figures, NULL},
    {python_find_modules, NULL},      {NULL, pass_over_weak_index},
    {NULL, python_describe_elements}, {NULL, explain_by_holder},
    {NULL, explain_traceback},        {NULL, python_explain_views},
    {NULL, python_explain_calls},     {NULL, explain_weak_keys},
    {NULL, name_captured_variable},   {0}};

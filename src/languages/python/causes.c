/* Python's known ways to leak. */
#include "analysis/suspects/causes.h"

#include "languages/python/python.h"

/* From a list of exceptions to a frame at the end of a long traceback. */
#define DEEPEST_LOOK 64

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

static const struct phrase KEEPS_LOCAL = {
    TERM_CLAUSE, ", whose tracebacks keep local {`$name` }in $subject", NULL};

static bool explain_lru_cache(struct namer *namer, struct suspect *suspect)
{
    (void)namer;
    if (holder_anchor(&suspect->holder)->phrase == &PYTHON_LRU_CACHE)
        suspect->cause = &LRU_CACHE;
    return true;
}

static uint32_t largest_child(const struct tree *tree, uint32_t position)
{
    return tree_heaviest_child(tree, position, UINT32_MAX);
}

static bool is_finished_frame(const struct heap *heap, uint32_t node)
{
    const struct frame *frame = heap_frame(heap, node);
    return frame && python_is_a(heap, heap->threads.at[frame->thread].node, "frame");
}

static bool explain_traceback(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    if (holder_find(&suspect->holder, &PYTHON_TRACEBACK)) {
        suspect->cause = &TRACEBACK;
        return true;
    }
    uint32_t element = suspect->accumulation.members.at[0];
    if (suspect->accumulation.kind == ACCUMULATES_ELEMENTS)
        element = largest_child(tree, element);
    uint32_t frame = element;
    for (int depth = 0; frame != NONE && !is_finished_frame(heap, tree->node.at[frame]); depth++)
        frame = depth < DEEPEST_LOOK ? largest_child(tree, frame) : NONE;
    uint32_t local = frame == NONE ? NONE : largest_child(tree, frame);
    struct field variable;
    if (local == NONE || tree_retained(tree, frame) < tree_retained(tree, element) / 4 ||
        !inspect_edge(&namer->interpreter->inspector, tree->node.at[frame], tree->node.at[local],
                      &variable))
        return true;
    suspect->cause = &TRACEBACK;
    holder_add(&suspect->holder, &KEEPS_LOCAL, tree->node.at[frame])->name = variable.name;
    return true;
}

const struct detector PYTHON_DETECTORS[] = {
    {NULL, explain_lru_cache}, {NULL, explain_traceback}, {0}};

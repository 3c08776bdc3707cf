#include "languages/python/python.h"

#include "causes/detectors.h"

#include <string.h>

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

bool explain_lru_cache(struct namer *namer, struct suspect *suspect)
{
    if (python_lru_cache_on(namer->interpreter, &suspect->path))
        suspect->cause = &LRU_CACHE;
    return true;
}

/* NONE if it has no children. */
static uint32_t largest_child(const struct tree *tree, uint32_t position)
{
    uint32_t largest = NONE;
    for (uint32_t child = position + 1; child < tree_end(tree, position);
         child = tree_end(tree, child))
        if (largest == NONE || tree_retained(tree, child) > tree_retained(tree, largest))
            largest = child;
    return largest;
}

static bool is_finished_frame(const struct heap *heap, uint32_t node)
{
    const struct frame *frame = heap_frame(heap, node);
    return frame && python_is_a(heap, heap->threads.at[frame->thread].node, "frame");
}

bool explain_traceback(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    if (strstr(text_string(&suspect->holder), "traceback of")) {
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
    text_printf(&suspect->holder, ", whose tracebacks keep local `%s` in ",
                variable.name ? variable.name : "?");
    generic_add_site(heap, heap_frame(heap, tree->node.at[frame]), &suspect->holder);
    return true;
}

/* Small pieces of strings and buffers, each of which keeps the whole. */
#include "languages/javascript/causes/detectors.h"

#include "base/quantity.h"
#include "languages/javascript/constants.h"

#include <string.h>

static const struct cause SLICES = {
    "sliced-strings",
    "A string made by slice, substring or a match keeps the whole string that it was cut from.",
    "Copy each slice that is kept, as with Buffer.from(slice).toString() or "
    "structuredClone(slice).",
};

static const struct cause VIEWS = {
    "buffer-views",
    "A Buffer or typed array made by subarray, or a Buffer's slice, keeps all the memory that it "
    "was cut from.",
    "Copy each piece that is kept, as with Buffer.from(piece).",
};

/* The objects of a class that alone keep something in the suspect, and the bytes that they keep. */
static struct amount count_keepers(const struct namer *namer, const struct suspect *suspect,
                                   const char *class_name)
{
    const struct tree *tree = namer->tree;
    uint32_t type = heap_type_named(namer->heap, class_name);
    struct amount kept = {0};
    for (size_t i = 0; type != NONE && i < suspect->charged.count; i++)
        for (uint32_t at = suspect->charged.at[i], end = tree_end(tree, at); at < end; at++)
            if (tree_type_at(tree, namer->heap, at) == type && tree_end(tree, at) > at + 1) {
                kept.count++;
                kept.bytes +=
                    tree_retained(tree, at) - heap_shallow_size(namer->heap, tree->node.at[at]);
                at = tree_end(tree, at) - 1;
            }
    return kept;
}

/* A snapshot has no slice's length, but it does show that nothing else needs the whole. */
bool js_explain_slices(struct namer *namer, struct suspect *suspect)
{
    struct amount wholes = count_keepers(namer, suspect, "(sliced string)");
    if (wholes.bytes <= suspect->weight.strong / 2)
        return true;
    suspect->cause = &SLICES;
    text_printf(&suspect->evidence, "Only a slice keeps each of %s strings here, of %s in all.",
                readable_count(wholes.count).text, readable_size(wholes.bytes).text);
    return true;
}

/* Arrays and strings have `slice` too, so it counts only in a function that stores something. */
static bool find_cutters(struct namer *namer, uint32_t script, bool has_buffers,
                         js_callers *cutters)
{
    struct inspector *inspector = &namer->interpreter->inspector;
    if (!js_find_callers(namer->interpreter, "subarray", script, cutters, namer->error))
        return false;
    if (cutters->count || !has_buffers)
        return true;
    if (!js_find_callers(namer->interpreter, "slice", script, cutters, namer->error))
        return false;
    size_t kept = 0;
    for (const struct js_caller *cutter = cutters->at; cutter < array_end(cutters); cutter++)
        if (js_mentions(inspector, cutter, "push") || js_mentions(inspector, cutter, "set"))
            cutters->at[kept++] = *cutter;
    cutters->count = kept;
    return true;
}

/* In a snapshot, a view looks just like a whole buffer. Only the holder's code tells them apart. */
bool js_explain_views(struct namer *namer, struct suspect *suspect)
{
    struct amount buffers = count_keepers(namer, suspect, "Buffer");
    struct amount arrays = count_keepers(namer, suspect, "Uint8Array");
    struct amount wholes = {.count = buffers.count + arrays.count,
                            .bytes = buffers.bytes + arrays.bytes};
    uint32_t script = js_script_of_holder(namer->interpreter, &suspect->path, &suspect->holder);
    SCOPED_ARRAY js_callers cutters = {0};
    if (wholes.count < FEWEST || wholes.bytes <= suspect->weight.strong / 2 || script == NONE)
        return true;
    if (!find_cutters(namer, script, buffers.bytes > arrays.bytes, &cutters))
        return false;
    if (!cutters.count)
        return true;
    suspect->cause = &VIEWS;
    text_printf(
        &suspect->evidence,
        "Each of %s here is all that keeps its memory, %s on average. A snapshot does not show "
        "how much of that they use.",
        readable_count(wholes.count).text, readable_size(wholes.bytes / wholes.count).text);
    js_add_callers(namer->interpreter, " Pieces are cut in ", &cutters, &suspect->evidence);
    return true;
}

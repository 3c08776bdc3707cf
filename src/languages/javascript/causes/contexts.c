/* vm contexts that should be gone. */
#include "languages/javascript/causes/detectors.h"

#include "analysis/dominators/locator.h"

#include <string.h>

#define FEWEST_CONTEXTS 4

static const struct cause VM_CONTEXTS = {
    "vm-contexts",
    "Any function or object from a vm context keeps that context's globals and all its modules.",
    "Undo what code in the context did to shared objects, such as patching a built-in module, and "
    "drop what it returned.",
};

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
        uint32_t context = js_node_at(namer, contexts->at[i]);
        uint32_t global = js_internal(inspector, context, "extension");
        search_block(&search, context);
        if (global != NONE)
            search_block(&search, global);
    }
    search_to_end(&search);
    for (uint32_t at = 1; at < namer->tree->node.count; at++) {
        uint32_t node = js_node_at(namer, at);
        if (search_has_reached(&search, node) && search_parent(&search, node) != node)
            continue;
        if (!array_push(positions, namer->error, at))
            return false;
        at = tree_end(namer->tree, at) - 1;
    }
    return true;
}

bool js_find_vm_contexts(struct namer *namer, struct suspects *suspects)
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
    suspect.noun = "vm contexts";
    suspect.count = count;
    suspect.common_steps = MIN(suspect.common_steps, suspect.path.length);
    suspect.scattered = suspect.unrelated = suspect.one_holder = false;
    return suspects_add(namer, suspects, &suspect);
}

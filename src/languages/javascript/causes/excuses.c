/* What any program has, and so is no suspect: its code, and its libraries' working buffers. */
#include "languages/javascript/causes/detectors.h"

#include <string.h>

#define LARGEST_WORKING_BUFFER (32 * MIB)

/* A script that is loaded again and again often gets a number, as in `page.mjs?v=7`. */
static uint64_t hash_without_numbers(const char *name)
{
    uint64_t hash = 0;
    for (; *name && *name != '?'; name++)
        hash = *name >= '0' && *name <= '9' ? hash : hash_number(hash + (uint8_t)*name);
    return hash;
}

/* The compiler's threads keep the scope of the function that they are working on. */
static bool is_being_compiled(const struct namer *namer, const struct path *path)
{
    return path->length > 3 &&
           js_root_group_of(namer->heap, path->steps[1].node) == GROUP_SCRATCH &&
           path->steps[3].via.kind == FIELD_VARIABLE;
}

/* One buffer in a variable at the top of a library, which makes it once, as BSON's does. */
static bool is_working_buffer(const struct namer *namer, const struct suspect *suspect,
                              uint64_t bytes)
{
    const struct term *anchor = holder_anchor(&suspect->holder);
    const char *name = heap_class_name(namer->heap, suspect_step(suspect)->node);
    return suspect->count == 1 && anchor->phrase->kind == ANCHOR_GLOBAL &&
           anchor->owner == OWNER_LIBRARY && anchor->step + 1 == suspect->path.length &&
           bytes <= LARGEST_WORKING_BUFFER &&
           (ends_with(name, "Buffer") || strcmp(name, "Uint8Array") == 0) &&
           role_of_node(namer->interpreter, suspect_step(suspect)->node) == ROLE_DATA;
}

/* Code, with the source that it keeps, is no leak unless one script is there over and over, or many
 * that have no name. */
bool js_excuse(const struct namer *namer, const struct suspect *suspect, bool *excused)
{
    const struct tree *tree = namer->tree;
    struct inspector *inspector = &namer->interpreter->inspector;
    uint32_t type = heap_type_named(namer->heap, "(compiled code)");
    SCOPED(map_free) struct map names = {0};
    uint64_t bytes = 0;
    uint64_t code = 0;
    uint64_t repeated = 0;
    for (size_t i = 0; type != NONE && i < suspect->charged.count; i++) {
        uint32_t at = suspect->charged.at[i];
        bytes += tree_retained(tree, at);
        for (uint32_t end = tree_end(tree, at), counted = at; at < end; at++) {
            if (tree_type_at(tree, namer->heap, at) != type)
                continue;
            code += at >= counted ? tree_retained(tree, at) : 0;
            counted = MAX(counted, tree_end(tree, at));
            if (js_internal(inspector, js_node_at(namer, at), "source") == NONE)
                continue;
            uint64_t name = hash_without_numbers(js_name_of(namer->heap, js_node_at(namer, at)));
            repeated += map_get(&names, name) != NONE;
            if (!map_put(&names, name, 0, namer->error))
                return false;
        }
    }
    *excused = is_being_compiled(namer, &suspect->path) ||
               is_working_buffer(namer, suspect, bytes) ||
               (code > (suspect->weight.strong ? suspect->weight.strong : bytes) / 2 &&
                repeated < MAX(FEWEST, names.count));
    return true;
}

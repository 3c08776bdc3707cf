/* Modules that the program makes again and again under numbered names, as for plugins or templates.
 * Each is a holder of its own, so their memory would seem to be merely spread about. */
#include "analysis/dominators/locator.h"
#include "analysis/suspects/causes.h"
#include "base/quantity.h"
#include "languages/python/python.h"

#include <string.h>

#define FEWEST_MODULES 32

static const struct cause MADE_MODULES = {
    "modules",
    "A module stays in sys.modules, with all its globals, until it is removed.",
    "Load it under one name, or delete each from sys.modules when it is no longer needed.",
};

static const struct phrase IN_SYS_MODULES = {ANCHOR_GLOBAL, "global `modules` of module sys", NULL};

/* Equal for names that differ only in words with digits. */
static uint32_t hash_of_stem(const char *name)
{
    uint64_t hash = 0;
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        length = strcspn(name, "._-");
        for (size_t i = 0; strcspn(name, "0123456789") >= length && i < length; i++)
            hash = hash_number(hash + (unsigned char)name[i]);
        hash = hash_number(hash + 1);
    }
    return (uint32_t)hash;
}

static bool add_modules(struct namer *namer, struct suspects *suspects, const uint64_t *pairs,
                        size_t count)
{
    SCOPED_ARRAY u32_array positions = {0};
    SCOPED(suspect_free) struct suspect suspect = {0};
    for (size_t i = 0; i < count; i++)
        if (!array_push(&positions, namer->error, (uint32_t)pairs[i]))
            return false;
    if (!locate_all(namer->heap, namer->tree, namer->threads, positions.at, count, namer->error))
        return false;
    keep_outermost(namer->tree, &positions);
    if (weight_of_all(&suspects->weights, &positions) < suspects->threshold)
        return true;
    if (!name_certain_suspect(namer, suspects, &positions, &MADE_MODULES, &suspect))
        return false;
    suspect.scattered = suspect.unrelated = false;
    suspect.holder.count = 0;
    holder_add(&suspect.holder, &IN_SYS_MODULES, NONE)->owner = OWNER_APPLICATION;
    text_printf(&suspect.evidence, "%s have names that differ only in their numbers.",
                readable_count(count).text);
    return suspects_add(namer, suspects, &suspect);
}

/* An imported package may have as many, such as `encodings`, but those are not the application's.
 */
bool python_find_modules(struct namer *namer, struct suspects *suspects)
{
    const struct interpreter *interpreter = namer->interpreter;
    SCOPED_ARRAY u64_array pairs = {0}; /* pair_key(stem, node) */
    for (size_t i = 0; i < interpreter->globals.count; i++) {
        const struct module_scope *module = &interpreter->globals.at[i];
        if ((module->owner == OWNER_APPLICATION ||
             !inspect_details(namer->heap, module->node).file) &&
            strength_of(&namer->tree->strength, module->node) == STRONG &&
            !array_push(&pairs, namer->error, pair_key(hash_of_stem(module->name), module->node)))
            return false;
    }
    array_sort(&pairs, compare_u64);
    for (size_t first = 0, end = 0; first < pairs.count; first = end) {
        while (end < pairs.count && pairs.at[end] >> 32 == pairs.at[first] >> 32)
            end++;
        if (end - first >= FEWEST_MODULES &&
            !add_modules(namer, suspects, pairs.at + first, end - first))
            return false;
    }
    return true;
}

/* The waste that a binding's reports can prove: equal contents, and collections with no entries. */
#include "base/unicode.h"
#include "languages/generic/generic.h"
#include "languages/waste_rules.h"

#include <string.h>

static const char *why_hidden(const struct heap *heap, enum waste_kind kind)
{
    (void)heap;
    if (kind == WASTE_SPARSE)
        return "a recording lacks the capacities of collections";
    return kind == WASTE_BOXES ? "a recording does not say where a number could go unboxed" : NULL;
}

static struct waste_class classify(struct interpreter *interpreter, uint32_t type)
{
    if (interpreter->roles.at[type] == ROLE_COLLECTION)
        return (struct waste_class){.trait = TRAIT_COLLECTION, .only_stores = true};
    if (interpreter->roles.at[type] != ROLE_DATA)
        return (struct waste_class){0};
    bool is_array = interpreter->inspector.heap->types.at[type].kind == TYPE_PRIMITIVE_ARRAY;
    return (struct waste_class){.trait = is_array ? TRAIT_ARRAY : TRAIT_STRING};
}

struct occupancy generic_measure(struct interpreter *interpreter, uint32_t node,
                                 const struct waste_class *class)
{
    (void)class;
    bool empty = generic_length(&interpreter->inspector, node) == 0;
    return UNMEASURED(empty ? FILL_EMPTY : FILL_UNKNOWN);
}

/* Different bytes that are not UTF-8 all read as the same character. */
uint64_t generic_largest_string(const struct text *text)
{
    return strstr(text_string(text), REPLACEMENT_CHARACTER) ? 0 : UINT64_MAX;
}

const struct waste_rules GENERIC_WASTE = {
    .why_hidden = why_hidden,
    .limits = {[WASTE_STRINGS] = "strings over 64 KiB are not compared",
               [WASTE_ARRAYS] = "arrays over 64 KiB are not compared"},
    .classify = classify,
    .measure = generic_measure,
    .largest_string = generic_largest_string,
};

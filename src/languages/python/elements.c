/* Where a typical element of a suspect has its memory:
 *
 *     CrashSummary.build -> re.Match.string -> str (72.1 KiB)
 *
 * An element's class often says little of that, and in Python no field has a declared type. */
#include "analysis/suspects/naming.h"
#include "base/quantity.h"
#include "languages/python/python.h"

#define FEWEST_ELEMENTS 8
#define LONGEST_CHAIN 8
#define SAMPLES 3

/* Positions, each of which has most of the bytes of the one before. */
struct chain {
    uint32_t at[LONGEST_CHAIN + 1];
    size_t length;
};

static struct chain chain_from(const struct tree *tree, uint32_t position)
{
    struct chain chain = {{position}, 1};
    for (uint32_t next; chain.length < COUNT_OF(chain.at) &&
                        (next = tree_heaviest_child(tree, position, UINT32_MAX)) != NONE &&
                        tree_retained(tree, next) > tree_retained(tree, position) / 2;)
        chain.at[chain.length++] = position = next;
    return chain;
}

/* The child of a collection in which a given share of its bytes has gone by; NONE if that one has
 * too much of them to be typical. */
static uint32_t child_at_share(const struct tree *tree, uint32_t position, uint64_t share,
                               uint64_t of)
{
    uint64_t all = tree_retained(tree, position);
    uint64_t passed = 0;
    FOR_EACH_CHILD (child, tree, position)
        if ((passed += tree_retained(tree, child)) > all / of * share)
            return tree_retained(tree, child) <= all / FEWEST_ELEMENTS ? child : NONE;
    return NONE;
}

static uint32_t sample_element(const struct tree *tree, const struct suspect *suspect,
                               size_t sample)
{
    const u32_array *members = &suspect->accumulation.members;
    if (members->count >= FEWEST_ELEMENTS)
        return suspect->accumulation.kind == ACCUMULATES_NOTHING
                   ? members->at[members->count * (sample + 1) / (SAMPLES + 1)]
                   : NONE;
    return suspect->accumulation.kind == ACCUMULATES_ELEMENTS && members->count == 1
               ? child_at_share(tree, members->at[0], sample + 1, SAMPLES + 1)
               : NONE;
}

/* As far as all the samples go through the same classes. */
static struct chain find_common_chain(const struct namer *namer, const struct suspect *suspect)
{
    const struct tree *tree = namer->tree;
    struct chain common = {0};
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        uint32_t element = sample_element(tree, suspect, sample);
        if (element == NONE)
            return (struct chain){0};
        struct chain own = chain_from(tree, element);
        common = sample ? common : own;
        size_t same = 0;
        while (same < MIN(own.length, common.length) &&
               tree_type_at(tree, namer->heap, own.at[same]) ==
                   tree_type_at(tree, namer->heap, common.at[same]))
            same++;
        common.length = same;
    }
    return common;
}

/* A cell, a frame or a Context's trie, whose variables are those of the object before it. */
static bool is_unseen(const struct heap *heap, uint32_t node)
{
    return !heap_is_object(heap, node) || python_is_a(heap, node, "cell") ||
           starts_with(heap_class_name(heap, node), "hamt");
}

bool python_describe_elements(struct namer *namer, struct suspect *suspect)
{
    const struct heap *heap = namer->heap;
    const struct tree *tree = namer->tree;
    struct text *text = &suspect->each;
    struct chain chain = find_common_chain(namer, suspect);
    while (chain.length && is_unseen(heap, tree->node.at[chain.at[chain.length - 1]]))
        chain.length--;
    uint32_t last = chain.at[0];
    struct field named = {0};
    for (size_t i = 1; i < chain.length; i++) {
        uint32_t from = tree->node.at[chain.at[i - 1]];
        uint32_t to = tree->node.at[chain.at[i]];
        struct field via;
        if (!graph_has_edge(&heap->graph, from, to) ||
            !inspect_edge(&namer->interpreter->inspector, from, to, &via))
            break;
        named = python_is_a(heap, from, "cell") ? named : via;
        if (is_unseen(heap, to))
            continue;
        text_add(text, heap_class_name(heap, tree->node.at[last]));
        if (named.kind == FIELD_VARIABLE || named.kind == FIELD_ROOT)
            text_printf(text, "'s variable %s", named.name ? named.name : "without a name");
        else
            add_reference(text, &named, python_is_a(heap, from, "tuple"));
        text_add(text, " -> ");
        last = chain.at[i];
    }
    if (text->chars.count)
        text_printf(text, "%s (%s)", heap_class_name(heap, tree->node.at[last]),
                    readable_size(tree_retained(tree, last)).text);
    return true;
}

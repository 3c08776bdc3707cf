#include "analysis/suspects/suspects.h"

#include "analysis/suspects/contents.h"
#include "base/radix_sort.h"

#define CLASSES_THAT_SPEAK_FOR_CONTENTS 3

static void drop(struct suspects *suspects, size_t index)
{
    suspect_free(&suspects->list.at[index]);
    suspects->list.at[index] = suspects->list.at[--suspects->list.count];
}

void suspects_free(struct suspects *suspects)
{
    while (suspects->list.count)
        drop(suspects, 0);
    array_free(&suspects->list);
    array_free(&suspects->is_member);
}

static bool is_like(const struct namer *namer, const struct suspect *a, const struct suspect *b)
{
    const struct heap *heap = namer->heap;
    return same_holder(namer, &a->holder, &b->holder, HOLDER_PATTERN) && !a->scattered &&
           !b->scattered && a->cause == b->cause &&
           heap_type_of(heap, suspect_step(a)->node) == heap_type_of(heap, suspect_step(b)->node);
}

/* Only the suspects from `first` on are looked at for a like one. */
static bool join(const struct namer *namer, struct suspects *suspects, size_t first,
                 struct suspect *suspect)
{
    const u32_array *members = &suspect->accumulation.members;
    for (size_t i = 0; i < members->count; i++)
        bitset_add(&suspects->is_member, members->at[i]);
    for (size_t i = first; i < suspects->list.count; i++) {
        struct suspect *like = &suspects->list.at[i];
        if (!is_like(namer, like, suspect))
            continue;
        like->accumulation.bytes += suspect->accumulation.bytes;
        like->off_heap += suspect->off_heap;
        like->one_holder &= suspect->one_holder &&
                            same_holder(namer, &like->holder, &suspect->holder, HOLDER_EXACT);
        if (suspect_step(like)->node != suspect_step(suspect)->node)
            like->count = like->count && suspect->count ? like->count + suspect->count : 0;
        return array_append(&like->accumulation.members, members->at, members->count, namer->error);
    }
    if (!array_push(&suspects->list, namer->error, *suspect))
        return false;
    *suspect = (struct suspect){0};
    return true;
}

bool suspects_add(const struct namer *namer, struct suspects *suspects, struct suspect *suspect)
{
    suspects->overlapping = true;
    return join(namer, suspects, 0, suspect);
}

static int by_size(const void *left, const void *right)
{
    const struct accumulation *a = left;
    const struct accumulation *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(a->members.at[0], b->members.at[0]);
}

bool suspects_gather(struct namer *namer, struct suspects *suspects, const u32_array *under)
{
    SCOPED(accumulations_free) accumulation_list found = {0};
    size_t first = suspects->list.count;
    if (!find_accumulations(namer->interpreter, namer->tree, under, suspects->threshold, &found,
                            namer->error) ||
        !bitset_init(&suspects->is_member, namer->tree->node.count, namer->error))
        return false;
    array_sort(&found, by_size);
    for (size_t i = 0; i < found.count; i++) {
        SCOPED(suspect_free) struct suspect suspect = {0};
        if (!name_accumulation(namer, &found.at[i], &suspect) ||
            !join(namer, suspects, first, &suspect))
            return false;
    }
    return true;
}

static bool lies_under(const struct tree *tree, const u32_array *positions, uint32_t position)
{
    size_t after = array_lower_bound(&positions->raw, sizeof position, 0, position + 1);
    return after && position < tree_end(tree, positions->at[after - 1]);
}

bool suspects_disclaim(struct namer *namer, struct suspects *suspects, const u32_array *positions)
{
    suspects->overlapping = true;
    for (size_t i = suspects->list.count; i-- > 0;) {
        struct suspect *suspect = &suspects->list.at[i];
        u32_array *members = &suspect->accumulation.members;
        size_t kept = 0;
        for (size_t j = 0; j < members->count; j++)
            if (suspect->condemned || !lies_under(namer->tree, positions, members->at[j]))
                members->at[kept++] = members->at[j];
        if (!kept) {
            drop(suspects, i);
        } else if (kept < members->count) {
            SCOPED(suspect_free) struct suspect before = *suspect;
            *suspect = (struct suspect){0};
            before.accumulation.members.count = kept;
            keep_outermost(namer->tree, &before.accumulation.members);
            if (!name_accumulation(namer, &before.accumulation, suspect))
                return false;
        }
    }
    return true;
}

/* Gives each suspect what its members retain, less what members inside them do. */
static bool recount(const struct namer *namer, struct suspects *suspects)
{
    const struct tree *tree = namer->tree;
    struct suspect *list = suspects->list.at;
    SCOPED_ARRAY u64_array members = {0}; /* pair_key(position, suspect) */
    array_free(&suspects->is_member);
    if (!bitset_init(&suspects->is_member, tree->node.count, namer->error))
        return false;
    for (uint32_t i = 0; i < suspects->list.count; i++) {
        list[i].accumulation.bytes = 0;
        for (size_t j = 0; j < list[i].accumulation.members.count; j++)
            if (!array_push(&members, namer->error,
                            pair_key(list[i].accumulation.members.at[j], i)))
                return false;
    }
    radix_sort_by_high_half(&members, (uint32_t)tree->node.count);
    /* The front of the array, which has been read, is the stack of members that are still open. */
    for (size_t i = 0, open = 0; i < members.count; i++) {
        uint64_t member = members.at[i];
        uint32_t position = (uint32_t)(member >> 32);
        while (open && tree_end(tree, members.at[open - 1] >> 32) <= position)
            open--;
        bitset_add(&suspects->is_member, position);
        list[(uint32_t)member].accumulation.bytes += tree_retained(tree, position);
        if (open)
            list[(uint32_t)members.at[open - 1]].accumulation.bytes -=
                tree_retained(tree, position);
        members.at[open++] = member;
    }
    return true;
}

static bool drop_remnants(const struct namer *namer, struct suspects *suspects)
{
    if (!recount(namer, suspects))
        return false;
    for (size_t i = suspects->list.count; i-- > 0;)
        if (!suspects->list.at[i].condemned &&
            suspects->list.at[i].accumulation.bytes < suspects->threshold)
            drop(suspects, i);
    return recount(namer, suspects);
}

bool suspect_is_runtimes_own(const struct namer *namer, const struct suspect *suspect,
                             const bitset *excluded, bool *own)
{
    SCOPED(contents_free) struct contents contents = {0};
    *own = suspect->scattered || holder_is_runtimes_own(&suspect->holder);
    /* The runtime's own loader has all the program's classes, whatever they hold. */
    bool is_loader = role_of_node(namer->interpreter, suspect_step(suspect)->node) == ROLE_LOADER;
    if (*own && !is_loader &&
        !find_contents(namer->heap, namer->tree, &suspect->accumulation.members, UINT64_MAX,
                       excluded, &contents, namer->error))
        return false;
    for (size_t i = 0; i < MIN(contents.by_type.count, CLASSES_THAT_SPEAK_FOR_CONTENTS); i++)
        *own &= owner_of_type(namer->interpreter, contents.by_type.at[i].type) == OWNER_RUNTIME;
    return true;
}

static int largest_first(const void *left, const void *right)
{
    const struct suspect *a = left;
    const struct suspect *b = right;
    return suspect_size(a) != suspect_size(b) ? COMPARE(suspect_size(b), suspect_size(a))
                                              : by_size(&a->accumulation, &b->accumulation);
}

bool suspects_finish(const struct namer *namer, struct suspects *suspects)
{
    if (suspects->overlapping && !drop_remnants(namer, suspects))
        return false;
    for (size_t i = suspects->list.count; i-- > 0;) {
        const struct suspect *suspect = &suspects->list.at[i];
        bool innocent = false;
        /* Where memory is merely spread about, no size makes a suspect of it. */
        bool spread =
            suspect->unrelated ||
            (suspect->count == 1 &&
             role_of_node(namer->interpreter, suspect_step(suspect)->node) == ROLE_LOADER);
        if (!suspect->condemned && suspects->runtime_threshold &&
            (spread || suspect->accumulation.bytes < suspects->runtime_threshold) &&
            !suspect_is_runtimes_own(namer, suspect, &suspects->is_member, &innocent))
            return false;
        if (innocent)
            drop(suspects, i);
    }
    array_sort(&suspects->list, largest_first);
    return true;
}

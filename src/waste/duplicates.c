/* Of equal strings or arrays, the one whose contents come first in the file is kept. */
#include "base/radix_sort.h"
#include "waste/contents.h"

#define PREFETCH_DISTANCE 16

/* A collection's own array is its business, and an array without a twin in size need not be read.
 */
static bool may_be_duplicate(const struct audit *audit, uint32_t array)
{
    const struct heap *heap = audit->heap;
    uint32_t parent = audit_parent(audit, array);
    if (parent == NONE || heap->shapes.at[heap_shape_of(heap, array)].count < 2)
        return false;
    return role_of_node(audit->interpreter, parent) != ROLE_COLLECTION;
}

static bool list_candidates(struct audit *audit, struct error *error)
{
    u64_array *candidates = &audit->candidates;
    uint32_t largest = audit->heap->totals.object_count;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        uint32_t contents = candidate_contents(candidates->at[i]);
        if (contents == NONE)
            continue;
        candidates->at[kept++] = candidates->at[i];
        largest = MAX(largest, contents);
        if (!audit->heap->reader->text_place)
            bitset_add(&audit->settled, contents);
    }
    candidates->count = kept;
    FOR_EACH_WITH_TRAIT (node, audit, TRAIT_ARRAY)
        if (!bitset_has(&audit->settled, node) && may_be_duplicate(audit, node) &&
            !array_push(candidates, error, pair_key(node, node)))
            return false;
    radix_sort_by_high_half(candidates, largest);
    return true;
}

struct matching {
    struct audit *audit;
    digests digests;
    u32_array table;    /* the first candidate with each digest, plus one */
    u32_array value_of; /* by candidate that is kept, plus one */
};

static void matching_free(struct matching *matching)
{
    array_free(&matching->digests);
    array_free(&matching->table);
    array_free(&matching->value_of);
}

HOT_INLINE size_t home_slot(const struct matching *matching, struct digest digest)
{
    return (size_t)((__uint128_t)digest.low * matching->table.count >> 64);
}

/* The first candidate that equals this one, which may be itself. */
static uint32_t first_equal(struct matching *matching, uint32_t candidate)
{
    const struct digest *all = matching->digests.at;
    uint32_t *table = matching->table.at;
    size_t ahead = (size_t)candidate + PREFETCH_DISTANCE;
    if (ahead < matching->digests.count) {
        __builtin_prefetch(&table[home_slot(matching, all[ahead])]);
        uint32_t occupant = table[home_slot(matching, all[ahead - PREFETCH_DISTANCE / 2])];
        __builtin_prefetch(&all[occupant ? occupant - 1 : 0]);
    }
    if (!is_comparable(all[candidate]))
        return candidate;
    size_t slot = home_slot(matching, all[candidate]);
    while (table[slot] && !digests_equal(all[table[slot] - 1], all[candidate]))
        slot = slot + 1 == matching->table.count ? 0 : slot + 1;
    if (!table[slot])
        table[slot] = candidate + 1;
    return table[slot] - 1;
}

static bool add_duplicate(struct matching *matching, uint32_t node, uint32_t first,
                          struct error *error)
{
    struct audit *audit = matching->audit;
    struct waste *waste = audit->waste;
    enum waste_kind kind = audit_trait(audit, node) == TRAIT_STRING ? WASTE_STRINGS : WASTE_ARRAYS;
    if (!matching->value_of.at[first]) {
        struct duplicated_value value = {kind, (uint32_t)audit->candidates.at[first], 1, 0};
        if (!array_push(&waste->values, error, value))
            return false;
        matching->value_of.at[first] = (uint32_t)waste->values.count;
    }
    struct finding finding = {node, matching->value_of.at[first] - 1,
                              heap_shallow_size(audit->heap, node)};
    waste->values.at[finding.value].copies++;
    waste->values.at[finding.value].saving += finding.saving;
    return array_push(&audit->found[kind], error, finding);
}

/* An array of characters goes with the last of its strings, unless anything else refers to it. */
static void add_characters(struct audit *audit, uint32_t array, uint32_t last_string)
{
    if (audit->heap->reader->text_place || array == last_string || audit->referrers.at[array] ||
        audit->heap->types.at[heap_type_of(audit->heap, array)].kind != TYPE_PRIMITIVE_ARRAY)
        return;
    findings *strings = &audit->found[WASTE_STRINGS];
    struct finding *last = &strings->at[strings->count - 1];
    last->saving += heap_shallow_size(audit->heap, array);
    audit->waste->values.at[last->value].saving += heap_shallow_size(audit->heap, array);
}

static bool match_candidates(struct matching *matching, struct error *error)
{
    struct audit *audit = matching->audit;
    const uint64_t *candidates = audit->candidates.at;
    size_t count = audit->candidates.count;
    if (!array_resize(&matching->table, count + count / 2 + 1, error) ||
        !array_resize(&matching->value_of, count, error))
        return false;
    bool all_go = true; /* of the candidates so far that have these contents */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t contents = candidate_contents(candidates[i]);
        uint32_t first = first_equal(matching, i);
        all_go &= first != i;
        if (first != i && !add_duplicate(matching, (uint32_t)candidates[i], first, error))
            return false;
        if (i + 1 < count && candidate_contents(candidates[i + 1]) == contents)
            continue;
        if (all_go)
            add_characters(audit, contents, (uint32_t)candidates[i]);
        all_go = true;
    }
    return true;
}

bool find_duplicates(struct audit *audit, struct error *error)
{
    SCOPED(matching_free) struct matching matching = {.audit = audit};
    if (!list_candidates(audit, error) || !digest_candidates(audit, &matching.digests, error))
        return false;
    progress_begin(&audit->work->progress, "finding duplicates", 0);
    bool matched = audit->blank || match_candidates(&matching, error);
    array_free(&audit->candidates);
    return matched;
}

#include "analysis/suspects/claims.h"

#include "analysis/suspects/description.h"
#include "analysis/suspects/joint_owners.h"

#define SMALL_PART_DIVISOR 10

struct claim {
    struct anchor anchor;
    enum sharing sharing;
    bool is_exact; /* it is charged with just what a search no longer reached */
    bool merged;   /* into another, or left out */
};

struct settling {
    struct namer *namer;
    struct suspects *suspects;
    struct surroundings surroundings;
    ARRAY(struct claim) claims; /* beside the suspects */
    struct owner_search looking;
};

static void settling_free(struct settling *settling)
{
    surroundings_free(&settling->surroundings);
    array_free(&settling->claims);
    search_free(&settling->looking.search);
}

static bool append_all(u32_array *to, const u32_array *from, struct error *error)
{
    return array_append(to, from->at, from->count, error);
}

static bool merge(struct settling *settling, size_t into, size_t index)
{
    struct error *error = settling->namer->error;
    struct suspect *suspect = &settling->suspects->list.at[into];
    struct suspect *other = &settling->suspects->list.at[index];
    settling->claims.at[index].merged = true;
    suspect->certain |= other->certain;
    if (other->cause && !suspect->cause &&
        other->accumulation.bytes >= suspect->accumulation.bytes / SMALL_PART_DIVISOR) {
        suspect->cause = other->cause;
        text_add(&suspect->evidence, text_string(&other->evidence));
    }
    if (!list_own_part(suspect, error) || !list_own_part(other, error) ||
        !append_all(&suspect->charged, &other->charged, error) ||
        !append_all(&suspect->growths, &other->growths, error) ||
        !array_append(&suspect->parts, other->parts.at, other->parts.count, error))
        return false;
    other->parts.count = 0;
    array_free(&other->charged);
    array_free(&other->accumulation.members);
    return true;
}

static bool is_open(const struct settling *settling, size_t index)
{
    const struct suspect *suspect = &settling->suspects->list.at[index];
    return !settling->claims.at[index].merged && !suspect->holders_known && !suspect->scattered;
}

static bool find_anchors(struct settling *settling, bool only_growths)
{
    const struct namer *namer = settling->namer;
    for (size_t i = 0; i < settling->claims.count; i++) {
        struct suspect *suspect = &settling->suspects->list.at[i];
        struct claim *claim = &settling->claims.at[i];
        if (!append_all(&suspect->charged, &suspect->accumulation.members, namer->error))
            return false;
        if (!is_open(settling, i))
            continue;
        claim->anchor = find_anchor_of(namer, &settling->surroundings, suspect);
        claim->sharing = find_sharing(namer, &settling->surroundings, suspect, &claim->anchor);
        /* What is a suspect whatever its size makes none of all else that its anchor has. */
        if (suspect->certain &&
            suspect->accumulation.bytes <
                weight_at(&settling->suspects->weights, claim->anchor.position) /
                    SMALL_PART_DIVISOR) {
            suspect->holders_known = true;
            continue;
        }
        /* Growth is found by who refers to what, so only what is shared can add to it. */
        claim->merged = only_growths && !suspect->growths.count &&
                        (claim->anchor.dominates || claim->sharing != HELD_BY_OTHERS);
        /* A thread, a class or a loader holds many things that have nothing to do with each other.
         */
        enum role role = role_of_node(namer->interpreter, claim->anchor.to);
        if (role == ROLE_STACK && claim->anchor.term.link == LINK_ROOT)
            claim->sharing = HELD_ALONE;
        /* A class's referrers were not surveyed. */
        if (role == ROLE_CLASS && suspect->certain)
            claim->sharing = HELD_BY_OTHERS;
        if (!claim->anchor.is_own || claim->anchor.in_many || role == ROLE_STACK ||
            role == ROLE_CLASS || !(claim->anchor.dominates || claim->sharing == HELD_IN_PASSING))
            continue;
        /* The few of a crowd that something else holds too would not be freed. */
        if (claim->sharing == HELD_ALONE && !suspect->certain)
            suspect->charged.count = 0;
        if (!array_push(&suspect->charged, namer->error, claim->anchor.position))
            return false;
    }
    return true;
}

static bool is_shared_below(const struct claim *claim)
{
    return !claim->anchor.dominates && claim->sharing == HELD_BY_OTHERS;
}

/* What is shared with others stays apart until it is known with whom. */
static bool merge_by_anchor(struct settling *settling, size_t into, bool shared_too)
{
    const struct claim *claims = settling->claims.at;
    for (size_t i = 0; i < settling->claims.count; i++)
        if (i != into && is_open(settling, i) && claims[i].anchor.key == claims[into].anchor.key &&
            (shared_too || (!is_shared_below(&claims[i]) && !is_shared_below(&claims[into]))) &&
            !merge(settling, into, i))
            return false;
    return true;
}

/* The position of an owner's object if that owner alone holds it; otherwise NONE. */
static uint32_t held_alone(const struct tree *tree, const struct owners *owners, size_t owner,
                           const u32_array *freed)
{
    for (size_t i = 0; i < freed->count && !owners->shares_object[owner]; i++)
        if (tree->node.at[freed->at[i]] == owners->anchors[owner].to)
            return freed->at[i];
    return NONE;
}

/* Suspects with an owner in common would both be charged with what that one frees. Both lists are
 * in order. */
static void leave_out(u32_array *positions, const u32_array *taken)
{
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < positions->count; i++) {
        while (next < taken->count && taken->at[next] < positions->at[i])
            next++;
        if (next == taken->count || taken->at[next] != positions->at[i])
            positions->at[kept++] = positions->at[i];
    }
    positions->count = kept;
}

/* An owner that keeps more on its own than they all share is a suspect apart. */
static bool charge_freed(struct settling *settling, size_t index, const struct owners *owners)
{
    const struct namer *namer = settling->namer;
    const struct weights *weights = &settling->suspects->weights;
    struct suspect *suspect = &settling->suspects->list.at[index];
    u32_array *charged = &suspect->charged;
    SCOPED_ARRAY u32_array freed = {0};
    if (!list_freed(&settling->looking, owners->dominator, &freed))
        return false;
    uint64_t all = weight_of_all(weights, &freed);
    uint32_t apart = NONE;
    for (size_t i = 0; i < owners->count && owners->count > 1; i++) {
        uint32_t own = held_alone(namer->tree, owners, i, &freed);
        uint64_t alone = own == NONE ? 0 : weight_at(weights, own);
        apart = alone > all / 2 ? own : apart;
        suspect->freed_by_one = MAX(suspect->freed_by_one, alone > all / 2 ? 0 : alone);
    }
    charged->count = 0;
    for (size_t i = 0; i < freed.count; i++)
        if (freed.at[i] != apart && !array_push(charged, namer->error, freed.at[i]))
            return false;
    /* What has an anchor of its own inside the freed objects stays a suspect of its own. */
    SCOPED_ARRAY u32_array own = {0};
    array_move(&own, charged);
    for (size_t i = 0; i < settling->claims.count; i++) {
        const struct suspect *other = &settling->suspects->list.at[i];
        const struct claim *claim = &settling->claims.at[i];
        const u32_array *members = &other->accumulation.members;
        bool nested = !other->scattered && claim->anchor.dominates && claim->anchor.is_own &&
                      !search_has_reached(&settling->looking.search, claim->anchor.from);
        if (i != index && !claim->merged && !other->holders_known && !nested &&
            lies_under(namer->tree, &own, members->at[members->count / 2]) &&
            !merge(settling, index, i))
            return false;
    }
    for (size_t i = 0; i < index; i++)
        if (is_open(settling, i) && settling->claims.at[i].is_exact)
            leave_out(&own, &settling->suspects->list.at[i].charged);
    array_move(charged, &own);
    settling->claims.at[index].is_exact = true;
    return true;
}

/* What others hold too is still part of the leak, but then letting go no longer frees all of it. A
 * small part is not worth that, nor is what any program needs. */
static bool join_unfreed(struct settling *settling, size_t index)
{
    const struct claim *claims = settling->claims.at;
    struct suspect *list = settling->suspects->list.at;
    const struct language *language = settling->namer->interpreter->language;
    for (size_t i = 0; i < index; i++) {
        if (!is_open(settling, i) || claims[i].anchor.key != claims[index].anchor.key)
            continue;
        bool excused = false;
        if (language->excuse && !list[index].growths.count &&
            !language->excuse(settling->namer, &list[index], &excused))
            return false;
        if (excused)
            return settling->claims.at[index].merged = true;
        if (list[index].accumulation.bytes > list[i].accumulation.bytes / SMALL_PART_DIVISOR)
            list[i].references.count = 0;
        else if (list[i].references.count && !list[index].growths.count)
            return settling->claims.at[index].merged = true;
        for (size_t j = 0; j < list[index].others.count && !list[i].others.count; j++)
            if (!add_other_holder(settling->namer->interpreter, &list[i], &list[index].others.at[j],
                                  settling->namer->error))
                return false;
        return merge(settling, i, index);
    }
    return merge_by_anchor(settling, index, true);
}

static bool settle(struct settling *settling, size_t index)
{
    struct suspect *suspect = &settling->suspects->list.at[index];
    const struct claim *claim = &settling->claims.at[index];
    struct owners owners = {
        {claim->anchor}, .count = 1, .are_all = claim->sharing != HELD_BY_OTHERS};
    /* The holders that a detector has found come after the owners, unless those are all. */
    SCOPED(suspect_free) struct suspect detected = {.more_holders = suspect->more_holders};
    array_move(&detected.others, &suspect->others);
    suspect->more_holders = false;
    if (!owners.are_all && !find_joint_owners(&settling->looking, suspect, &owners))
        return false;
    for (size_t i = 0; !owners.are_all && i < detected.others.count; i++)
        if (!add_other_holder(settling->namer->interpreter, suspect, &detected.others.at[i],
                              settling->namer->error))
            return false;
    suspect->more_holders |= !owners.are_all && detected.more_holders;
    owners.are_all &= is_on_the_way(&claim->anchor);
    bool is_exact = owners.is_complete && !claim->anchor.in_many;
    if (is_exact && !charge_freed(settling, index, &owners))
        return false;
    suspect->anchor_step = claim->anchor.term.step;
    for (size_t i = 0; owners.are_all && i < owners.count; i++)
        if (!array_push(&suspect->references, settling->namer->error, owners.anchors[i].term))
            return false;
    return is_exact || !is_shared_below(claim) || join_unfreed(settling, index);
}

bool settle_claims(struct namer *namer, struct suspects *suspects, bool only_growths)
{
    SCOPED(settling_free)
    struct settling settling = {.namer = namer, .suspects = suspects, .looking.namer = namer};
    struct suspect *list = suspects->list.at;
    size_t count = suspects->list.count;
    path_finder_shrink(&namer->paths);
    for (size_t i = 0; i < count; i++)
        keep_outermost(namer->tree, &list[i].accumulation.members);
    array_sort(&suspects->list, larger_accumulation_first);
    if (!array_resize(&settling.claims, count, namer->error) ||
        (count && !survey_paths(namer, list, count, &settling.surroundings)) ||
        !find_anchors(&settling, only_growths))
        return false;
    for (size_t i = 0; i < count; i++)
        if (is_open(&settling, i) && !merge_by_anchor(&settling, i, false))
            return false;
    for (size_t i = 0; i < count; i++)
        if (is_open(&settling, i) && !settle(&settling, i))
            return false;
    search_free(&settling.looking.search);
    for (size_t i = 0; i < count; i++) {
        settling.claims.at[i].merged |= only_growths && !list[i].growths.count;
        if (is_open(&settling, i) &&
            !choose_description(namer, &suspects->weights, &settling.surroundings, &list[i],
                                &settling.claims.at[i].anchor))
            return false;
    }
    suspects->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        keep_outermost(namer->tree, &list[i].charged);
        if (settling.claims.at[i].merged)
            suspect_free(&list[i]);
        else
            list[suspects->list.count++] = list[i];
    }
    return true;
}

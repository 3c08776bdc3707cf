#include "analysis/suspects/claims.h"

#include "analysis/suspects/anchors.h"
#include "analysis/suspects/contents.h"

/* The searches for other holders take at most this many steps in all, and for the application's own
 * references so many passes over the heap more. */
#define SEARCH_STEPS 1500000
#define SEARCH_PASSES 4

#define SMALL_PART_DIVISOR 10
#define NEAR_STEPS 6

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
    struct search search;
    uint64_t steps_taken;
};

static void settling_free(struct settling *settling)
{
    surroundings_free(&settling->surroundings);
    array_free(&settling->claims);
    search_free(&settling->search);
}

static bool is_most_of(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 3;
}

static bool append_all(u32_array *to, const u32_array *from, struct error *error)
{
    return array_append(to, from->at, from->count, error);
}

/* Makes a copy of a suspect's own accumulation its first part. */
static bool list_own_part(struct suspect *suspect, struct error *error)
{
    if (suspect->parts.count)
        return true;
    struct suspect part = {
        .accumulation = {.kind = suspect->accumulation.kind, .bytes = suspect->accumulation.bytes},
        .path = suspect->path,
        .holder = suspect->holder,
        .count = suspect->count,
        .example = suspect->example,
        .common_steps = suspect->common_steps,
        .one_holder = suspect->one_holder,
        .scattered = suspect->scattered};
    return array_push(&suspect->parts, error, part) &&
           append_all(&suspect->parts.at->accumulation.members, &suspect->accumulation.members,
                      error);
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
        if (claim->anchor.is_own && !claim->anchor.in_many && role != ROLE_STACK &&
            role != ROLE_CLASS && (claim->anchor.dominates || claim->sharing == HELD_IN_PASSING) &&
            !array_push(&suspect->charged, namer->error, claim->anchor.position))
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

/* The owners that a search for other holders has found so far. */
struct owners {
    struct anchor anchors[1 + MOST_OTHER_HOLDERS];
    bool shares_object[1 + MOST_OTHER_HOLDERS]; /* another owner leads to its object too */
    size_t count;
    uint32_t dominator; /* the position that the search begins at */
    bool are_all;       /* nothing else holds the suspect, but perhaps a passing frame */
    bool is_complete;   /* nothing at all does, so the search has reached all that would stay */
};

/* The step at which another path comes to the suspect's own, past its anchor. */
static size_t find_junction(const struct path *other, const struct path *own, size_t anchor)
{
    for (size_t i = 0; i < other->length; i++)
        for (size_t j = anchor; j < own->length; j++)
            if (other->steps[i].node == own->steps[j].node)
                return i;
    return other->length - 1;
}

/* Nobody can cut the runtime's own links, and its frames come and go. */
static bool is_worth_naming(const struct other_holder *other)
{
    const struct step *last = &other->path.steps[other->path.length - 1];
    const struct term *anchor = holder_anchor(&other->holder);
    if (anchor->phrase->kind == ANCHOR_LOCAL)
        return holder_last_own(&other->holder);
    if (last->link == LINK_ROOT)
        return last->via.index == ROOT_NATIVE_REFERENCE || anchor->phrase->kind == ANCHOR_THREAD;
    return last->link != LINK_RUNTIME && last->link != LINK_HIDDEN &&
           !holder_is_runtimes_own(&other->holder);
}

static bool passes(const struct path *path, uint32_t node)
{
    for (size_t i = 0; i < path->length; i++)
        if (path->steps[i].node == node)
            return true;
    return false;
}

static void add_owner(struct owners *owners, struct anchor anchor, const struct path *path,
                      const struct path *first_path)
{
    for (size_t i = 0; i < owners->count; i++) {
        owners->shares_object[i] |= passes(path, owners->anchors[i].to);
        owners->shares_object[owners->count] |= anchor.to == owners->anchors[i].to;
    }
    owners->shares_object[owners->count] |= passes(first_path, anchor.to);
    owners->anchors[owners->count++] = anchor;
}

struct field_search {
    struct step *step;
    size_t skipped;
};

static bool take_later_field(void *context, const struct field *field)
{
    struct field_search *search = context;
    if (field->target != search->step->node || field->strength != STRONG || search->skipped--)
        return true;
    search->step->via = *field;
    return false;
}

/* A path has the first field from one object to another, which may be one that has been cut. */
static bool pass_over_cut_fields(struct namer *namer, const struct owners *owners,
                                 struct suspect *found)
{
    for (struct step *step = found->path.steps; step < found->path.steps + found->path.length;
         step++) {
        struct field_search search = {step, 0};
        for (size_t i = 0; i < owners->count; i++)
            search.skipped +=
                owners->anchors[i].from == step->from && owners->anchors[i].to == step->node;
        if (search.skipped)
            inspect_fields(&namer->interpreter->inspector, step->from, take_later_field, &search);
    }
    return namer_read_holder(namer, &found->path, &found->holder);
}

/* A ThreadLocal's value is called by a field that is not on its path, and clearing which would not
 * let go of it. */
static bool is_on_the_way(const struct anchor *anchor)
{
    return anchor->term.type == NONE || anchor->term.node == anchor->to;
}

/* Adds the holder that `found` names. Sets `*go_on` if it is a joint owner, which is then cut. */
static bool add_found(struct settling *settling, struct suspect *suspect,
                      const struct suspect *found, struct owners *owners, bool *go_on)
{
    struct namer *namer = settling->namer;
    struct anchor anchor = find_single_anchor(namer, found);
    size_t junction = find_junction(&found->path, &suspect->path, owners->anchors[0].term.step);
    bool is_local = anchor.term.phrase->kind == ANCHOR_LOCAL;
    /* The way to the first owner is no owner beside it, though it may go on by another edge. */
    bool leads_to_first = anchor.term.step < owners->anchors[0].term.step &&
                          suspect->path.steps[anchor.term.step].from == anchor.from &&
                          suspect->path.steps[anchor.term.step].node == anchor.to;
    /* A local that has the very same object is probably just using it. */
    bool joint = !leads_to_first && is_on_the_way(&anchor) && anchor.is_own &&
                 owners->anchors[0].is_own && !anchor.in_many && !owners->anchors[0].in_many &&
                 !found->scattered && anchor.term.step <= junction &&
                 is_named_link(found->path.steps[anchor.term.step].link) &&
                 !(is_local && junction < found->common_steps);
    struct other_holder other = {found->path, .joint = joint};
    other.path.length = (joint ? anchor.term.step : junction) + 1;
    if (!namer_read_holder(namer, &other.path, &other.holder))
        return false;
    *go_on = joint && owners->count < COUNT_OF(owners->anchors);
    if (*go_on)
        add_owner(owners, anchor, &found->path, &suspect->path);
    if (!joint && !is_worth_naming(&other)) {
        owners->are_all = holder_anchor(&other.holder)->phrase->kind == ANCHOR_LOCAL;
        return true;
    }
    suspect->more_holders |= found->scattered;
    return add_other_holder(namer->interpreter, suspect, &other, namer->error);
}

static bool find_owners(struct settling *settling, size_t index, struct owners *owners)
{
    struct namer *namer = settling->namer;
    struct suspect *suspect = &settling->suspects->list.at[index];
    struct search *search = &settling->search;
    const struct anchor *first = owners->anchors;
    uint32_t position = first->position;
    u32_array target = {.at = &position, .count = 1};
    const u32_array *goal =
        first->dominates || first->in_many ? &target : &suspect->accumulation.members;
    uint64_t budget = SEARCH_STEPS + (first->is_own ? SEARCH_PASSES * namer->tree->node.count : 0);
    /* Whatever lies just before the anchor's object is not under it. */
    if (!find_common_dominator(namer->tree, MIN(goal->at[0], position - 1),
                               MAX(goal->at[goal->count - 1], position), &owners->dominator,
                               namer->error) ||
        (!search->heap && !path_finder_new_search(&namer->paths, search)))
        return false;
    /* An edge that was moved may come from outside the dominator. */
    owners->dominator = search->moved ? 0 : owners->dominator;
    for (bool go_on = true; go_on;) {
        search_clear(search);
        search_begin_at(search, namer->tree->node.at[owners->dominator]);
        for (size_t i = 0; i < owners->count; i++)
            search_cut(search, owners->anchors[i].from, owners->anchors[i].to);
        search->most_steps = budget - MIN(budget, settling->steps_taken);
        struct suspect found;
        if (!name_by_search(namer, search, owners->dominator, goal, &found))
            return false;
        settling->steps_taken += search->head;
        if (!found.path.length) {
            owners->are_all = owners->is_complete = search->head < search->most_steps;
            suspect->more_holders |= !owners->are_all;
            return true;
        }
        if (!pass_over_cut_fields(namer, owners, &found) ||
            !add_found(settling, suspect, &found, owners, &go_on))
            return false;
    }
    return true;
}

/* The outermost positions that the search, which has ended, did not reach. */
static bool list_freed(const struct settling *settling, uint32_t dominator, u32_array *freed)
{
    const struct tree *tree = settling->namer->tree;
    freed->count = 0;
    for (uint32_t at = dominator + 1; at < tree_end(tree, dominator);) {
        uint32_t node = tree->node.at[at];
        bool stays = search_has_reached(&settling->search, node);
        if (!stays && tree->strength.at[node] == STRONG &&
            !array_push(freed, settling->namer->error, at))
            return false;
        at = stays ? at + 1 : tree_end(tree, at);
    }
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
    if (!list_freed(settling, owners->dominator, &freed))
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
    if (!append_all(&own, charged, namer->error))
        return false;
    for (size_t i = 0; i < settling->claims.count; i++) {
        const struct suspect *other = &settling->suspects->list.at[i];
        const struct claim *claim = &settling->claims.at[i];
        const u32_array *members = &other->accumulation.members;
        bool nested = !other->scattered && claim->anchor.dominates && claim->anchor.is_own &&
                      !search_has_reached(&settling->search, claim->anchor.from);
        if (i != index && !claim->merged && !other->holders_known && !nested &&
            lies_under(namer->tree, &own, members->at[members->count / 2]) &&
            !merge(settling, index, i))
            return false;
    }
    for (size_t i = 0; i < index; i++)
        if (is_open(settling, i) && settling->claims.at[i].is_exact)
            leave_out(&own, &settling->suspects->list.at[i].charged);
    array_free(charged);
    array_move(charged, &own);
    settling->claims.at[index].is_exact = true;
    return true;
}

/* What others hold too is still part of the leak, but then letting go no longer frees all of it. A
 * small part is not worth that. */
static bool join_unfreed(struct settling *settling, size_t index)
{
    const struct claim *claims = settling->claims.at;
    struct suspect *list = settling->suspects->list.at;
    for (size_t i = 0; i < index; i++) {
        if (!is_open(settling, i) || claims[i].anchor.key != claims[index].anchor.key)
            continue;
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
    if (!owners.are_all && !find_owners(settling, index, &owners))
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

static int largest_first(const void *left, const void *right)
{
    const struct accumulation *a = &((const struct suspect *)left)->accumulation;
    const struct accumulation *b = &((const struct suspect *)right)->accumulation;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(a->members.at[0], b->members.at[0]);
}

/* The node is one on the suspect's path. A thread or a class is no container. */
static bool retains_example(const struct settling *settling, const struct suspect *suspect,
                            uint32_t node)
{
    enum role role = role_of_node(settling->namer->interpreter, node);
    uint32_t top = locator_position(&settling->surroundings.locator, node);
    uint32_t example = locator_position(&settling->surroundings.locator, suspect->example);
    return role != ROLE_STACK && role != ROLE_CLASS && example >= top &&
           example < tree_end(settling->namer->tree, top);
}

/* The step of the object to describe a suspect by. A crowd is told by its container, and parts of
 * which none is most by the anchor's object. So is a library's container that is not known. */
static size_t choose_last_step(const struct settling *settling, const struct suspect *suspect,
                               const struct anchor *anchor, uint64_t bytes)
{
    const struct namer *namer = settling->namer;
    const struct step *steps = suspect->path.steps;
    size_t last = suspect->path.length - 1;
    bool is_whole = lies_under(namer->tree, &suspect->charged, anchor->position);
    if (anchor->in_many || joint_owners(suspect))
        return last;
    if (is_whole && !is_most_of(suspect->accumulation.bytes, bytes))
        return anchor->term.step;
    size_t container = suspect->common_steps - 1;
    while (container > anchor->term.step && leads_inside(steps[container].link))
        container--;
    if (retains_example(settling, suspect, steps[container].node))
        last = container;
    /* A library's own table says less than the object that has it. */
    while (suspect->payload.amount.count && last > anchor->term.step && !steps[last].folded &&
           role_of_node(namer->interpreter, steps[last].node) == ROLE_ARRAY &&
           retains_example(settling, suspect, steps[last].from))
        last--;
    uint32_t type = heap_type_of(namer->heap, steps[last].node);
    bool is_known = namer->interpreter->roles.at[type] == ROLE_COLLECTION ||
                    owner_of_type(namer->interpreter, type) == OWNER_APPLICATION;
    return is_whole && anchor->is_own && !is_known && suspect->payload.amount.count &&
                   owner_of_type(namer->interpreter, suspect->payload.type) == OWNER_APPLICATION
               ? anchor->term.step
               : last;
}

static bool describe(struct settling *settling, struct suspect *suspect,
                     const struct anchor *anchor)
{
    struct namer *namer = settling->namer;
    const struct weights *weights = &settling->suspects->weights;
    keep_outermost(namer->tree, &suspect->charged);
    array_sort(&suspect->parts, largest_first);
    if (!find_payload(namer, weights, &suspect->charged, suspect_step(suspect)->node,
                      suspect->accumulation.kind == ACCUMULATES_LINKS, &suspect->payload))
        return false;
    size_t last =
        choose_last_step(settling, suspect, anchor, weight_of_all(weights, &suspect->charged));
    if (joint_owners(suspect))
        holder_end_at(&suspect->holder, anchor->term.step);
    if (last + 1 == suspect->path.length)
        return true;
    /* A container's own nodes are no part worth listing, once it is known what they hold. */
    bool is_told = suspect->payload.amount.count && suspect->path.length - last <= NEAR_STEPS &&
                   suspect->accumulation.kind != ACCUMULATES_LINKS &&
                   holder_last_own(&suspect->holder) &&
                   holder_last_own(&suspect->holder)->step <= last;
    if (!is_told && !list_own_part(suspect, namer->error))
        return false;
    uint32_t node = suspect->path.steps[last].node;
    enum role role = role_of_node(namer->interpreter, node);
    suspect->path.length = suspect->common_steps = last + 1;
    suspect->count = 1;
    suspect->one_holder = true;
    suspect->accumulation.kind =
        role == ROLE_COLLECTION || role == ROLE_ARRAY ? ACCUMULATES_ELEMENTS : ACCUMULATES_NOTHING;
    suspect->accumulation.members.count = 1;
    suspect->accumulation.members.at[0] = locator_position(&settling->surroundings.locator, node);
    return array_push(&suspect->charged, namer->error, suspect->accumulation.members.at[0]) &&
           namer_read_holder(namer, &suspect->path, &suspect->holder);
}

bool settle_claims(struct namer *namer, struct suspects *suspects, bool only_growths)
{
    SCOPED(settling_free) struct settling settling = {.namer = namer, .suspects = suspects};
    struct suspect *list = suspects->list.at;
    size_t count = suspects->list.count;
    for (size_t i = 0; i < count; i++)
        keep_outermost(namer->tree, &list[i].accumulation.members);
    array_sort(&suspects->list, largest_first);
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
    for (size_t i = 0; i < count; i++) {
        settling.claims.at[i].merged |= only_growths && !list[i].growths.count;
        if (is_open(&settling, i) && !describe(&settling, &list[i], &settling.claims.at[i].anchor))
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

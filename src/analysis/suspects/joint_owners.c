#include "analysis/suspects/joint_owners.h"

/* The searches for other holders take at most this many steps in all, and for the application's own
 * references so many passes over the heap more. */
#define SEARCH_STEPS 1500000
#define SEARCH_PASSES 4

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

/* Adds the holder that `found` names. Sets `*go_on` if it is a joint owner, which is then cut. */
static bool add_found(struct owner_search *looking, struct suspect *suspect,
                      const struct suspect *found, struct owners *owners, bool *go_on)
{
    struct namer *namer = looking->namer;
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
    struct path path = found->path;
    path.length = (joint ? anchor.term.step : junction) + 1;
    struct other_holder other = {path, .joint = joint};
    if (!namer_read_holder(namer, &path, &other.holder))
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

bool find_joint_owners(struct owner_search *looking, struct suspect *suspect, struct owners *owners)
{
    struct namer *namer = looking->namer;
    struct search *search = &looking->search;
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
        search->most_steps = budget - MIN(budget, looking->steps_taken);
        struct suspect found;
        if (!name_by_search(namer, search, owners->dominator, goal, &found))
            return false;
        looking->steps_taken += search->head;
        if (!found.path.length) {
            owners->are_all = owners->is_complete = search->head < search->most_steps;
            suspect->more_holders |= !owners->are_all;
            return true;
        }
        if (!pass_over_cut_fields(namer, owners, &found) ||
            !add_found(looking, suspect, &found, owners, &go_on))
            return false;
    }
    return true;
}

bool list_freed(const struct owner_search *looking, uint32_t dominator, u32_array *freed)
{
    const struct tree *tree = looking->namer->tree;
    freed->count = 0;
    for (uint32_t at = dominator + 1; at < tree_end(tree, dominator);) {
        uint32_t node = tree->node.at[at];
        bool stays = search_has_reached(&looking->search, node);
        if (!stays && strength_of(&tree->strength, node) == STRONG &&
            !array_push(freed, looking->namer->error, at))
            return false;
        at = stays ? at + 1 : tree_end(tree, at);
    }
    return true;
}

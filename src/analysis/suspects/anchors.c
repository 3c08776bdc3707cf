#include "analysis/suspects/anchors.h"

#include "analysis/paths/edge_scan.h"

void surroundings_free(struct surroundings *surroundings)
{
    locator_free(&surroundings->locator);
    array_free(&surroundings->edges);
}

/* Every instance refers to its class, and every class to its loader. */
static bool is_worth_a_scan(const struct namer *namer, uint32_t node)
{
    return role_of_node(namer->interpreter, node) != ROLE_CLASS;
}

/* Of a module that was loaded many times. */
static bool is_global_of_many(const struct suspect *suspect)
{
    const struct term *anchor = holder_anchor(&suspect->holder);
    return anchor->phrase->kind == ANCHOR_GLOBAL && anchor->scope &&
           anchor->link == LINK_VARIABLE && anchor->step >= suspect->common_steps &&
           suspect->one_holder;
}

/* The holder begins with a field of many objects, or the application's variable in many closures or
 * modules, and leaves out the way to those. */
static bool leads_with_many(const struct suspect *suspect)
{
    const struct term *anchor = holder_anchor(&suspect->holder);
    bool is_variable = anchor->phrase->kind == ANCHOR_VARIABLE || is_global_of_many(suspect);
    return (anchor->phrase == &FIELD_ANCHOR ||
            (is_variable && anchor->owner == OWNER_APPLICATION)) &&
           anchor->step >= suspect->common_steps && suspect->common_steps > 1;
}

bool survey_paths(const struct namer *namer, const struct suspect *suspects, size_t count,
                  struct surroundings *surroundings)
{
    struct locator *locator = &surroundings->locator;
    SCOPED_ARRAY bitset wanted = {0};
    if (!bitset_init(&wanted, graph_node_count(&namer->heap->graph), namer->error) ||
        !locator_init(locator, namer->heap, namer->error))
        return false;
    for (const struct suspect *suspect = suspects; suspect < suspects + count; suspect++) {
        if (suspect->holders_known || suspect->scattered)
            continue;
        for (size_t i = 0; i <= suspect->path.length; i++) {
            uint32_t node =
                i < suspect->path.length ? suspect->path.steps[i].node : suspect->example;
            locator_want(locator, node);
            if ((i >= holder_anchor(&suspect->holder)->step || leads_with_many(suspect)) &&
                is_worth_a_scan(namer, node))
                bitset_add(&wanted, node);
        }
    }
    if (!scan_for_referrers(namer->heap, namer->tree, &wanted, namer->threads, &surroundings->edges,
                            namer->error))
        return false;
    for (size_t i = 0; i < surroundings->edges.count; i++)
        locator_want(locator, (uint32_t)surroundings->edges.at[i]);
    return locator_run(locator, namer->tree, namer->threads, namer->error);
}

/* The last reference before a step that code of at least that owner declares; NULL if none. */
static const struct term *last_reference(const struct holder *holder, enum owner owner,
                                         size_t before)
{
    const struct term *last = NULL;
    for (const struct term *term = holder->terms; term < holder->terms + holder->count; term++)
        if (term_is_reference(term) && term->owner >= owner && term->step < before &&
            (!last || term->step >= last->step))
            last = term;
    return last;
}

static struct anchor anchor_at(const struct namer *namer, const struct suspect *suspect,
                               const struct term *term)
{
    const struct step *step = &suspect->path.steps[term->step];
    struct anchor anchor = {*term,
                            pair_key(step->from, step->node),
                            step->from,
                            step->node,
                            NONE,
                            .is_own = term->owner == OWNER_APPLICATION,
                            .in_many = term->step >= suspect->common_steps};
    for (const struct term *at = suspect->holder.terms; anchor.in_many && at <= term; at++)
        anchor.key = hash_number(at == suspect->holder.terms ? 1 : anchor.key + 1) ^
                     term_hash(namer->interpreter, at, HOLDER_PATTERN);
    return anchor;
}

static const struct term *last_of_best_owner(const struct holder *holder, size_t before)
{
    const struct term *term = last_reference(holder, OWNER_APPLICATION, before);
    term = term ? term : last_reference(holder, OWNER_LIBRARY, before);
    return term ? term : holder_anchor(holder);
}

/* For a holder that leads with many: the reference to their container, or NULL. It is in `before`.
 */
static const struct term *reference_to_many(const struct namer *namer,
                                            const struct suspect *suspect, struct holder *before)
{
    if (!leads_with_many(suspect))
        return NULL;
    struct path common = suspect->path;
    common.length = suspect->common_steps;
    read_holder(namer->interpreter, &common, before);
    const struct term *term = last_reference(before, OWNER_APPLICATION, SIZE_MAX);
    return term ? term
                : last_reference(before, is_global_of_many(suspect) ? OWNER_RUNTIME : OWNER_LIBRARY,
                                 SIZE_MAX);
}

struct anchor find_single_anchor(const struct namer *namer, const struct suspect *suspect)
{
    struct holder before;
    const struct term *term = holder_anchor(&suspect->holder)->phrase->kind == ANCHOR_VARIABLE
                                  ? reference_to_many(namer, suspect, &before)
                                  : NULL;
    return anchor_at(namer, suspect,
                     term ? term : last_of_best_owner(&suspect->holder, suspect->common_steps));
}

static bool is_under(const struct tree *tree, uint32_t position, uint32_t top)
{
    return position >= top && position < tree_end(tree, top);
}

static struct anchor place(const struct namer *namer, const struct surroundings *surroundings,
                           const struct suspect *suspect, struct anchor anchor)
{
    const u32_array *members = &suspect->accumulation.members;
    uint32_t example = locator_position(&surroundings->locator, suspect->example);
    anchor.position = locator_position(&surroundings->locator, anchor.to);
    anchor.dominates = is_under(namer->tree, example, anchor.position);
    /* A few of a crowd may be shared without changing whose the crowd is. */
    for (size_t i = 1; !anchor.in_many && i < 4; i++)
        anchor.dominates &=
            is_under(namer->tree, members->at[members->count * i / 4], anchor.position);
    return anchor;
}

/* Whether the many objects are a chain of the application's, each of which leads to the next. */
static bool are_chained(const struct namer *namer, const struct suspect *suspect, size_t field)
{
    for (size_t i = suspect->common_steps; i < field; i++) {
        const struct step *step = &suspect->path.steps[i];
        uint32_t type = heap_type_of(namer->heap, step->node);
        if (step->link == LINK_FIELD && type == heap_type_of(namer->heap, step->from) &&
            owner_of_type(namer->interpreter, type) == OWNER_APPLICATION)
            return true;
    }
    return false;
}

/* In many objects, a field is the anchor only if the memory piles up in a container right behind
 * it, to which the application itself adds. Otherwise it is those objects that pile up. */
struct anchor find_anchor_of(const struct namer *namer, const struct surroundings *surroundings,
                             const struct suspect *suspect)
{
    const struct holder *holder = &suspect->holder;
    const struct term *term = last_of_best_owner(holder, SIZE_MAX);
    struct anchor anchor = place(namer, surroundings, suspect, anchor_at(namer, suspect, term));
    const struct term *single = last_reference(holder, term->owner, suspect->common_steps);
    struct holder before;
    single = single ? single : reference_to_many(namer, suspect, &before);
    bool is_container = !leads_with_many(suspect) && !are_chained(namer, suspect, term->step) &&
                        term == last_reference(holder, OWNER_RUNTIME, SIZE_MAX) &&
                        (suspect->accumulation.kind == ACCUMULATES_ELEMENTS ||
                         (suspect->accumulation.kind == ACCUMULATES_LINKS &&
                          owner_of_type(namer->interpreter,
                                        heap_type_of(namer->heap, suspect_step(suspect)->node)) ==
                              OWNER_APPLICATION));
    if (!anchor.in_many || !single || (is_container && anchor.dominates))
        return anchor;
    return place(namer, surroundings, suspect, anchor_at(namer, suspect, single));
}

static bool is_on_path(const struct namer *namer, const struct surroundings *surroundings,
                       const struct suspect *suspect, size_t first, uint32_t position)
{
    for (size_t i = first; i < suspect->path.length; i++)
        if (is_under(namer->tree, position,
                     locator_position(&surroundings->locator, suspect->path.steps[i].node)))
            return true;
    return is_under(namer->tree, position,
                    locator_position(&surroundings->locator, suspect->example));
}

enum sharing find_sharing(const struct namer *namer, const struct surroundings *surroundings,
                          const struct suspect *suspect, const struct anchor *anchor)
{
    const u64_array *edges = &surroundings->edges;
    size_t first = anchor->term.step;
    bool in_passing = false;
    for (size_t i = first; i <= (anchor->dominates ? first : suspect->path.length); i++) {
        uint32_t node = i < suspect->path.length ? suspect->path.steps[i].node : suspect->example;
        bool anchor_seen = false;
        for (size_t at = first_edge_to(edges, node);
             at < edges->count && edges->at[at] >> 32 == node; at++) {
            uint32_t from = (uint32_t)edges->at[at];
            const struct frame *frame = heap_frame(namer->heap, from);
            /* A frame may have one object in several slots. */
            if (node == anchor->to && from == anchor->from && (!anchor_seen || frame))
                anchor_seen = true;
            else if (frame && owner_of_frame(namer->interpreter, frame) != OWNER_APPLICATION)
                in_passing = true;
            else if (!is_on_path(namer, surroundings, suspect, first,
                                 locator_position(&surroundings->locator, from)))
                return HELD_BY_OTHERS;
        }
    }
    return in_passing ? HELD_IN_PASSING : anchor->dominates ? HELD_ALONE : HELD_BY_OTHERS;
}

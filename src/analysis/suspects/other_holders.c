/* Another holder joins the suspect's path at one of its objects, without going through that object
 * or through the last field before it. So the other referrers of those few objects are found, and
 * the shortest path to each is tried. */
#include "analysis/suspects/other_holders.h"

#include "analysis/dominators/locator.h"
#include "analysis/paths/edge_scan.h"

#include <string.h>

/* For each object on a path. */
#define MOST_TRIED 64

struct inquiry {
    struct namer *namer;
    struct locator locator;
    u64_array edges;
};

static void inquiry_free(struct inquiry *inquiry)
{
    locator_free(&inquiry->locator);
    array_free(&inquiry->edges);
}

/* The first step whose object is the holder's to let go of: a thread, a class or a loader is not.
 */
static size_t first_joinable(const struct namer *namer, const struct suspect *suspect)
{
    const struct path *path = &suspect->path;
    size_t first = holder_anchor(&suspect->holder)->step;
    for (size_t i = first; i < path->length; i++) {
        enum role role = role_of_node(namer->interpreter, path->steps[i].node);
        first = role == ROLE_STACK || role == ROLE_CLASS || role == ROLE_LOADER ? i + 1 : first;
    }
    return suspect->scattered || suspect->holders_known ? path->length : first;
}

static bool is_joinable(const struct namer *namer, const struct step *step)
{
    return step->link != LINK_INSIDE && namer->tree->strength.at[step->node] == STRONG;
}

/* The reference that the user would cut to free the step's object. */
static const struct step *last_link(const struct path *path, const struct step *step)
{
    while (step > path->steps && (step->link == LINK_INSIDE || step->link == LINK_ELEMENT))
        step--;
    return step;
}

static bool is_independent(const u32_array *trail, const struct step *join, const struct step *link)
{
    for (size_t i = 1; i < trail->count; i++)
        if (trail->at[i] == join->node ||
            (trail->at[i] == link->node && trail->at[i - 1] == link->from))
            return false;
    return true;
}

/* Nobody can cut the runtime's own links, and its frames come and go. */
static bool is_worth_naming(const struct namer *namer, const struct path *path)
{
    struct interpreter *interpreter = namer->interpreter;
    const struct step *last = &path->steps[path->length - 1];
    struct holder holder;
    read_holder(interpreter, path, &holder);
    const struct frame *frame =
        heap_frame(namer->heap, path->steps[holder_anchor(&holder)->step].from);
    if (frame)
        return owner_of_frame(interpreter, frame) != OWNER_RUNTIME;
    if (last->link == LINK_ROOT)
        return last->via.index == ROOT_NATIVE_REFERENCE;
    return last->link != LINK_RUNTIME && last->link != LINK_HIDDEN &&
           !holder_is_runtimes_own(&holder);
}

/* A service is reached in a dozen ways, all of which end in the one field that names the suspect.
 * Above that field, only a collection's element or the user's own global is shared in earnest. */
static bool is_a_detour(const struct namer *namer, const struct suspect *suspect,
                        const struct path *path, const struct step *join)
{
    const struct field *via = &path->steps[path->length - 1].via;
    bool users_global = via->kind == FIELD_VARIABLE ||
                        (via->kind == FIELD_STATIC &&
                         owner_of_type(namer->interpreter, via->declared_in) != OWNER_RUNTIME);
    return join < last_link(&suspect->path, suspect_step(suspect)) && !users_global &&
           last_link(&suspect->path, join) == join;
}

static bool offer(struct namer *namer, struct suspect *suspect, struct path *path,
                  const struct step *join)
{
    struct interpreter *interpreter = namer->interpreter;
    struct holder holder;
    if (!is_worth_naming(namer, path) || is_a_detour(namer, suspect, path, join))
        return true;
    path_extend(path, &suspect->path, (size_t)(join - suspect->path.steps) + 1);
    read_holder(interpreter, path, &holder);
    return add_other_holder(namer, suspect, path, &holder);
}

struct siblings {
    const struct step *join;
    struct field fields[MOST_OTHER_HOLDERS + 1];
    size_t count;
};

static bool gather_sibling(void *context, const struct field *field)
{
    struct siblings *siblings = context;
    const struct field *named = &siblings->join->via;
    if (field->target == named->target && field->kind == named->kind && field->name &&
        field->strength == STRONG && strcmp(field->name, named->name) != 0)
        siblings->fields[siblings->count++] = *field;
    return siblings->count < COUNT_OF(siblings->fields);
}

/* Other fields of the object that the path comes from. */
static bool try_siblings(struct namer *namer, struct suspect *suspect, const struct step *join)
{
    struct siblings siblings = {.join = join};
    if (join->via.name && join->link != LINK_ELEMENT)
        inspect_fields(&namer->interpreter->inspector, join->from, gather_sibling, &siblings);
    for (size_t i = 0; i < siblings.count; i++) {
        struct path path = suspect->path;
        path.length = (size_t)(join - suspect->path.steps) + 1;
        path.steps[path.length - 1].via = siblings.fields[i];
        if (!offer(namer, suspect, &path, join))
            return false;
    }
    return true;
}

static bool try_referrers(struct inquiry *inquiry, struct suspect *suspect, const struct step *join)
{
    struct namer *namer = inquiry->namer;
    const u64_array *edges = &inquiry->edges;
    size_t first = first_edge_to(edges, join->node);
    size_t end = first_edge_to(edges, join->node + 1);
    if (end - first < 2)
        return true;
    uint32_t own = locator_position(&inquiry->locator, join->node);
    for (size_t i = first, tried = 0; i < end && tried < MOST_TRIED && !suspect->more_holders;
         i++) {
        uint32_t from = (uint32_t)edges->at[i];
        uint32_t position = locator_position(&inquiry->locator, from);
        const struct frame *frame = heap_frame(namer->heap, from);
        if (from == join->from || (i > first && edges->at[i] == edges->at[i - 1]) ||
            (position >= own && position < tree_end(namer->tree, own)) ||
            (frame && owner_of_frame(namer->interpreter, frame) == OWNER_RUNTIME))
            continue;
        tried++;
        struct path path;
        if (!namer_find_trail(namer, from))
            return false;
        if (!is_independent(&namer->trail, join, last_link(&suspect->path, join)))
            continue;
        if (!array_push(&namer->trail, namer->error, join->node))
            return false;
        path_from_trail(namer->interpreter, &namer->trail, &path);
        if (!offer(namer, suspect, &path, join))
            return false;
    }
    return try_siblings(namer, suspect, join);
}

static bool find_referrers(struct inquiry *inquiry, const struct suspect *suspects, size_t count)
{
    struct namer *namer = inquiry->namer;
    SCOPED_ARRAY bitset wanted = {0};
    if (!bitset_init(&wanted, graph_node_count(&namer->heap->graph), namer->error) ||
        !locator_init(&inquiry->locator, namer->heap, namer->error))
        return false;
    for (const struct suspect *suspect = suspects; suspect < suspects + count; suspect++)
        for (size_t i = first_joinable(namer, suspect); i < suspect->path.length; i++)
            if (is_joinable(namer, &suspect->path.steps[i]))
                bitset_add(&wanted, suspect->path.steps[i].node);
    if (!scan_for_referrers(namer->heap, namer->tree, &wanted, namer->threads, &inquiry->edges,
                            namer->error))
        return false;
    const uint64_t *edges = inquiry->edges.at;
    for (size_t i = 1; i < inquiry->edges.count; i++) {
        if (edges[i] >> 32 != edges[i - 1] >> 32)
            continue;
        locator_want(&inquiry->locator, (uint32_t)(edges[i] >> 32));
        locator_want(&inquiry->locator, (uint32_t)edges[i]);
        locator_want(&inquiry->locator, (uint32_t)edges[i - 1]);
    }
    return locator_run(&inquiry->locator, namer->tree, namer->threads, namer->error);
}

bool find_other_holders(struct namer *namer, struct suspect *suspects, size_t count)
{
    SCOPED(inquiry_free) struct inquiry inquiry = {.namer = namer};
    if (count && !find_referrers(&inquiry, suspects, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct path *path = &suspects[i].path;
        /* The nearer to the suspect a holder joins, the more it matters. */
        for (size_t step = path->length, first = first_joinable(namer, &suspects[i]);
             step-- > first;)
            if (is_joinable(namer, &path->steps[step]) &&
                !try_referrers(&inquiry, &suspects[i], &path->steps[step]))
                return false;
    }
    return true;
}

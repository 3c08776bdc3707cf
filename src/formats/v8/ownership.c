/* DevTools' shallow sizes: a backing store or other hidden part gives its size to its owner, if
 * exactly one object reaches it through such parts. */
#include "formats/v8/reading.h"

/* In `owners`, which otherwise holds a node plus one. */
#define UNOWNED 0
#define SHARED NONE

#define MOST_PICKED 1024

struct link {
    uint32_t from;
    uint32_t part;
};

struct claims {
    const struct v8_reading *reading;
    u32_array owners;
    u64_array parts;          /* a bit for each node */
    u64_array open;           /* those parts that are not yet shared */
    ARRAY(struct link) inner; /* between parts, sorted */
    u32_array changed;        /* parts whose own parts have yet to hear of it */
    struct link picked[MOST_PICKED];
};

static void claims_free(struct claims *claims)
{
    array_free(&claims->owners);
    array_free(&claims->parts);
    array_free(&claims->open);
    array_free(&claims->inner);
    array_free(&claims->changed);
}

static void find_parts(const struct v8_reading *reading, uint64_t *parts)
{
    const uint8_t *kinds = reading->node_kinds.at;
    for (uint64_t first = 0, count = reading->nodes.rows; first < count; first += 64) {
        uint64_t bits = 0;
        for (uint32_t i = 0, node = (uint32_t)first; i < MIN(64, count - first); i++, node++) {
            bits |= (uint64_t)(kinds[node] == NODE_HIDDEN || kinds[node] == NODE_ARRAY) << i;
            if (UNLIKELY(kinds[node] == NODE_NATIVE) &&
                node_is(reading, node, NODE_NATIVE, NAME_EXTERNAL_STRING) &&
                reading->detachedness.at[node] != LINK_DETACHED)
                bits |= (uint64_t)1 << i;
        }
        parts[first / 64] = bits;
    }
}

static bool has_user_roots(const struct v8_reading *reading)
{
    FOR_EACH_EDGE (edge, &reading->heap->graph, 0)
        if (is_user_root(reading, reading->heap->graph.targets.at[edge]))
            return true;
    return false;
}

/* Returns whether the part changed hands, which it does at most twice. */
HOT_INLINE bool claim(struct claims *claims, uint32_t part, uint32_t owner)
{
    uint32_t before = claims->owners.at[part];
    if (before == owner || before == SHARED || owner == UNOWNED)
        return false;
    claims->owners.at[part] = before == UNOWNED ? owner : SHARED;
    if (claims->owners.at[part] == SHARED)
        bit_clear(claims->open.at, part);
    return true;
}

static bool claim_picked(struct claims *claims, size_t count, struct error *error)
{
    const struct link *links = claims->picked;
    for (size_t i = 0; i < count; i++)
        if (!bit_get(claims->parts.at, links[i].from))
            claim(claims, links[i].part, links[i].from + 1);
        else if (!array_push(&claims->inner, error, links[i]))
            return false;
    return true;
}

/* One pass in the order of the edges. They are picked without a branch, which none could predict.
 */
static bool claim_directly(struct claims *claims, struct error *error)
{
    const struct v8_reading *reading = claims->reading;
    const struct graph *graph = &reading->heap->graph;
    const uint32_t *targets = graph->targets.at;
    const uint8_t *kinds = reading->state->edge_kinds.at;
    const uint64_t *open = claims->open.at;
    struct link *picked = claims->picked;
    size_t count = 0;
    for (uint32_t node = 0, node_count = (uint32_t)reading->nodes.rows; node < node_count; node++)
        FOR_EACH_EDGE (edge, graph, node) {
            picked[count] = (struct link){node, targets[edge]};
            count += bit_get(open, targets[edge]) & (kinds[edge] % EDGE_NUMBERED != EDGE_WEAK);
            if (UNLIKELY(count == MOST_PICKED)) {
                if (!claim_picked(claims, count, error))
                    return false;
                count = 0;
            }
        }
    return claim_picked(claims, count, error);
}

HOT_INLINE bool pass_on(struct claims *claims, struct link link, uint32_t done, struct error *error)
{
    return !claim(claims, link.part, claims->owners.at[link.from]) || link.part > done ||
           array_push(&claims->changed, error, link.part);
}

/* A part's links need another turn only if it changes hands after they have had theirs. */
static bool claim_through_parts(struct claims *claims, struct error *error)
{
    const struct link *end = array_end(&claims->inner);
    for (const struct link *link = claims->inner.at; link < end; link++) {
        if (!pass_on(claims, *link, link->from, error))
            return false;
        while (claims->changed.count) {
            uint32_t part = claims->changed.at[--claims->changed.count];
            for (const struct link *own =
                     claims->inner.at + FIRST_ROW(claims->inner, struct link, from, part);
                 own < end && own->from == part; own++)
                if (!pass_on(claims, *own, link->from, error))
                    return false;
        }
    }
    return true;
}

bool v8_move_sizes(struct v8_reading *reading, struct error *error)
{
    uint64_t node_count = reading->nodes.rows;
    SCOPED(claims_free) struct claims claims = {.reading = reading};
    if (!has_user_roots(reading))
        return true;
    if (!array_resize(&claims.owners, node_count, error) ||
        !init_bits(&claims.parts, node_count, error))
        return false;
    find_parts(reading, claims.parts.at);
    if (!array_append(&claims.open, claims.parts.at, claims.parts.count, error) ||
        !claim_directly(&claims, error) || !claim_through_parts(&claims, error))
        return false;

    FOR_EACH_BIT (part, claims.open.at, true, node_count) {
        uint32_t owner = claims.owners.at[part] - 1;
        if (claims.owners.at[part] == UNOWNED || owner == 0 ||
            node_kind(reading, owner) == NODE_SYNTHETIC)
            continue;
        reading->sizes.at[owner] += reading->sizes.at[part];
        reading->sizes.at[part] = 0;
    }
    return true;
}

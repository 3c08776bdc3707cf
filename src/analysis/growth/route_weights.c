#include "analysis/growth/route_weights.h"

struct weigher {
    struct route_weights *weights;
    holder_amounts *column;
    const struct spanning_tree *spanning;
    uint64_t least;
    struct error *error;
    uint64_t references[DEEPEST_GROWTH]; /* that lead to the group in hand */
};

static uint64_t extend_route(uint64_t route, uint64_t key)
{
    return hash_number(route + 1) ^ key;
}

static bool note_weight(struct weigher *weigher, uint64_t route, uint64_t bytes,
                        struct group holders)
{
    struct amount weight = {holders.count, bytes};
    for (size_t i = 0; i < holders.count; i++)
        FOR_EACH_HELD (child, weigher->spanning, holders.places[i])
            weight.count++;
    struct map *rows = &weigher->weights->row_of_route;
    uint32_t row = map_get(rows, route);
    if (row == NONE && !map_put(rows, route, row = (uint32_t)rows->count, weigher->error))
        return false;
    if (row >= weigher->column->count &&
        !array_resize(weigher->column, rows->count, weigher->error))
        return false;
    weigher->column->at[row] = weight;
    return true;
}

static bool only_goes_on(const struct weigher *weigher, size_t depth)
{
    size_t repeats = 0;
    for (size_t i = 0; i <= depth; i++)
        repeats += weigher->references[i] == weigher->references[depth];
    return repeats > MOST_REPEATS || depth + 1 == DEEPEST_GROWTH;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_GROWTH limits the depth */
static bool weigh_below(struct weigher *weigher, struct group holders, uint64_t holder_type,
                        uint64_t route, size_t depth)
{
    const struct spanning_tree *spanning = weigher->spanning;
    SCOPED(matching_free) struct matching kinds = {0};
    if (!matching_add(&kinds, 0, spanning, holders, weigher->error))
        return false;
    for (const struct matched_kind *kind = kinds.list.at; kind != array_end(&kinds.list); kind++) {
        const struct share *share = &kind->in[0];
        uint64_t onward = extend_route(route, kind->key);
        if (share->weight < weigher->least)
            continue;
        weigher->references[depth] = hash_number(holder_type) ^ kind->key;
        if (!note_weight(weigher, onward, share->weight, matching_group(&kinds, kind, 0)) ||
            (spanning->interpreter->roles.at[share->type] != ROLE_DATA &&
             !only_goes_on(weigher, depth) &&
             !weigh_below(weigher, matching_group(&kinds, kind, 0),
                          spanning->type_key.at[share->type], onward, depth + 1)))
            return false;
    }
    return true;
}

bool route_weights_add(struct route_weights *weights, const struct spanning_tree *spanning,
                       uint64_t least, struct error *error)
{
    if (!array_resize(&weights->dumps, weights->dumps.count + 1, error))
        return false;
    struct weigher weigher = {weights, &weights->dumps.at[weights->dumps.count - 1], spanning,
                              least, .error = error};
    return weigh_below(&weigher, group_of_tops(spanning), 0, 0, 0);
}

void route_weights_free(struct route_weights *weights)
{
    map_free(&weights->row_of_route);
    for (size_t i = 0; i < weights->dumps.count; i++)
        array_free(&weights->dumps.at[i]);
    array_free(&weights->dumps);
}

static struct amount weight_of_route(const struct route_weights *weights, size_t dump,
                                     const struct route *route)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < route->length; i++)
        hash = extend_route(hash, route->keys[i]);
    return route_weight_at(weights, dump, map_get(&weights->row_of_route, hash));
}

struct amount weight_of_growth(const struct route_weights *weights, size_t dump,
                               const struct growth *growth)
{
    struct amount weight = weight_of_route(weights, dump, &growth->route);
    return weight.bytes ? weight : weight_of_route(weights, dump, &growth->former);
}

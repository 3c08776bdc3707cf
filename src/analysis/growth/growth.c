/* The two spanning trees are descended together, a group of like holders at a time.
 *
 * When a map has twice the sessions, each field of the sessions holds twice as much, and yet only
 * the map is to blame. So below a kind whose members have multiplied, the earlier weights are
 * scaled up to match, and only growth beyond that is the members' own. */
#include "analysis/growth/growth.h"

#include <math.h>

/* So few are looked into even if they have not grown, since one part may shrink as another grows.
 */
#define FEW 1024

/* From so many, new fields are like a map's keys. */
#define FEWEST_NEW_NAMES 4

enum { EARLIER, LATER };

struct level {
    struct group groups[2];
    struct share in[2];
    double scale;
    uint64_t reference; /* that leads here: the holder's type and the key */
    bool linked;        /* what repeats below is part of this */
};

struct descent {
    const struct spanning_tree *spannings[2];
    double threshold;
    bool follows_trend;
    growth_list *found;
    struct error *error;

    struct route route;
    struct level levels[DEEPEST_GROWTH + 1]; /* the root's first */
};

static void forget_from(growth_list *list, size_t first)
{
    while (list->count > first)
        array_free(&list->at[--list->count].nodes);
}

void growth_list_free(growth_list *list)
{
    forget_from(list, 0);
    array_free(list);
}

static double gain(const struct share in[2], double scale)
{
    return (double)in[LATER].weight - scale * (double)in[EARLIER].weight;
}

static enum role role_at(const struct descent *descent, size_t depth)
{
    const struct interpreter *interpreter = descent->spannings[LATER]->interpreter;
    return depth ? interpreter->roles.at[descent->levels[depth].in[LATER].type] : ROLE_STACK;
}

/* Reports the deepest level. Growths from `first_within` on lie within it. */
static bool report(struct descent *descent, enum accumulation_kind kind, size_t first_within)
{
    const struct spanning_tree *spanning = descent->spannings[LATER];
    const struct level *level = &descent->levels[descent->route.length];
    uint32_t type = level->in[LATER].type;
    growth_list *found = descent->found;
    for (size_t i = first_within; i < found->count; i++)
        found->at[i].enclosing = MIN(found->at[i].enclosing, found->count);
    if (!array_push(found, descent->error,
                    (struct growth){.route = descent->route,
                                    .kind = kind,
                                    .type_key = spanning->type_key.at[type],
                                    .enclosing = SIZE_MAX,
                                    .before = level->in[EARLIER].weight,
                                    .after = level->in[LATER].weight}))
        return false;
    for (size_t i = 0; i < level->groups[LATER].count; i++) {
        uint32_t node = spanning->node.at[level->groups[LATER].places[i]];
        if (heap_type_of(spanning->heap, node) == type &&
            !array_push(&found->at[found->count - 1].nodes, descent->error, node))
            return false;
    }
    return true;
}

/* If the deepest level only goes on with a list or a tree, the depth at which that began; else 0.
 */
static size_t start_of_links(const struct descent *descent)
{
    const struct spanning_tree *spanning = descent->spannings[LATER];
    size_t depth = descent->route.length;
    const struct level *level = &descent->levels[depth];
    uint32_t type = level->in[LATER].type;
    if (depth == DEEPEST_GROWTH ||
        (depth > 1 && type == level[-1].in[LATER].type && role_at(descent, depth) == ROLE_PLAIN &&
         owner_of_type(spanning->interpreter, type) != OWNER_RUNTIME))
        return depth - 1;
    for (size_t repeats = 0; depth > 1; depth--) {
        repeats += descent->levels[depth].reference == level->reference;
        if (repeats == MOST_REPEATS)
            return depth - 1;
    }
    return 0;
}

static bool is_worth_a_look(const struct descent *descent, const struct matched_kind *kind)
{
    const struct level *level = &descent->levels[descent->route.length];
    double outer_scale = level[-1].scale;
    bool few = kind->in[LATER].count <= FEW;
    if (!kind->in[EARLIER].count)
        return kind->named || (few && role_at(descent, descent->route.length - 1) == ROLE_STACK);
    if (few && level->scale == 1)
        return true;
    return gain(kind->in, level->scale) >= MAX(descent->threshold, gain(kind->in, outer_scale) / 3);
}

static bool is_new_name(const struct matched_kind *kind)
{
    return kind->named && !kind->in[EARLIER].count;
}

static bool gains_names(const struct descent *descent, const struct matching *kinds, enum role role)
{
    size_t count = 0;
    for (size_t i = 0; i < kinds->list.count; i++)
        count += is_new_name(&kinds->list.at[i]);
    return descent->follows_trend && role != ROLE_STACK && count >= FEWEST_NEW_NAMES;
}

static bool explain(struct descent *descent, double *explained);

/* Goes down into one kind. `*explained` is how much of its growth was reported. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_GROWTH limits the depth */
static bool explain_kind(struct descent *descent, const struct matching *kinds,
                         const struct matched_kind *kind, double *explained)
{
    size_t depth = descent->route.length;
    struct level *outer = &descent->levels[depth];
    uint64_t earlier_count = kind->in[EARLIER].count;
    double multiplied =
        earlier_count && !kind->named ? (double)kind->in[LATER].count / (double)earlier_count : 1;
    uint64_t outer_type = depth ? descent->spannings[LATER]->type_key.at[outer->in[LATER].type] : 0;
    outer[1] =
        (struct level){{matching_group(kinds, kind, EARLIER), matching_group(kinds, kind, LATER)},
                       {kind->in[EARLIER], kind->in[LATER]},
                       MAX(outer->scale, multiplied),
                       .reference = hash_number(outer_type) ^ kind->key};
    descent->route.keys[descent->route.length++] = kind->key;

    size_t first_within = descent->found->count;
    size_t start = start_of_links(descent);
    double gained = gain(kind->in, outer->scale);
    bool done = true;
    if (start)
        descent->levels[start].linked |= gained >= descent->threshold;
    else if (is_worth_a_look(descent, kind))
        done = explain(descent, explained);

    /* Roots and locals have no container to blame. */
    if (done && !start && !kind->named && role_at(descent, depth) == ROLE_STACK &&
        gained - *explained >= descent->threshold) {
        done = report(descent, ACCUMULATES_NOTHING, first_within);
        *explained = gained;
    }
    descent->route.length--;
    return done;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_GROWTH limits the depth */
static bool explain(struct descent *descent, double *explained)
{
    size_t depth = descent->route.length;
    struct level *level = &descent->levels[depth];
    enum role role = role_at(descent, depth);
    SCOPED(matching_free) struct matching kinds = {0};
    for (unsigned side = EARLIER; side <= LATER && role != ROLE_DATA; side++)
        if (!matching_add(&kinds, side, descent->spannings[side], level->groups[side],
                          descent->error))
            return false;

    size_t first_within = descent->found->count;
    double gained = gain(level->in, level->scale);
    double own = gained; /* in its insides and elements */
    bool names_are_keys = gains_names(descent, &kinds, role);
    for (size_t i = 0; i < kinds.list.count && !level->linked; i++) {
        const struct matched_kind *kind = &kinds.list.at[i];
        if (names_are_keys && is_new_name(kind))
            continue;
        double below = 0;
        if ((double)kind->in[LATER].weight >= descent->threshold &&
            !explain_kind(descent, &kinds, kind, &below))
            return false;
        *explained += below;
        own -= kind->named ? gain(kind->in, level->scale) : below;
    }
    if (level->linked) {
        forget_from(descent->found, first_within);
        *explained = 0;
    }

    bool piles_up = own >= descent->threshold && role != ROLE_DATA;
    bool in_odds_and_ends = *explained == 0 && gained >= descent->threshold;
    if (role == ROLE_STACK || !(piles_up || in_odds_and_ends))
        return true;
    *explained = piles_up && !level->linked ? *explained + own : gained;
    if (level->linked)
        return report(descent, ACCUMULATES_LINKS, first_within);
    return report(descent, piles_up ? ACCUMULATES_ELEMENTS : ACCUMULATES_NOTHING, first_within);
}

static bool descend(const struct spanning_tree *earlier, const struct spanning_tree *later,
                    uint64_t threshold, bool follows_trend, growth_list *found, struct error *error)
{
    struct descent descent = {
        {earlier, later}, (double)MAX(threshold, 1), follows_trend, found, .error = error};
    descent.levels[0] =
        (struct level){.groups = {group_of_tops(earlier), group_of_tops(later)}, .scale = 1};
    double explained = 0;
    return explain(&descent, &explained);
}

static bool is_new(const struct growth *growth)
{
    return !growth->before && growth->enclosing == SIZE_MAX;
}

/* What is new in one place and gone from another has moved, as a local does between methods. */
static void pair_moves(growth_list *found, growth_list *gone)
{
    for (size_t i = 0; i < found->count; i++) {
        struct growth *growth = &found->at[i];
        struct growth *nearest = NULL;
        double least = INFINITY;
        for (size_t j = 0; j < gone->count && is_new(growth); j++) {
            double apart = fabs((double)gone->at[j].after - (double)growth->after);
            if (is_new(&gone->at[j]) && gone->at[j].type_key == growth->type_key && apart < least) {
                nearest = &gone->at[j];
                least = apart;
            }
        }
        if (nearest) {
            growth->former = nearest->route;
            growth->before = nearest->before = nearest->after;
        }
    }
}

bool find_growth(const struct spanning_tree *earlier, const struct spanning_tree *later,
                 uint64_t threshold, bool follows_trend, growth_list *found, struct error *error)
{
    if (!descend(earlier, later, threshold, follows_trend, found, error))
        return false;
    bool any_new = false;
    for (size_t i = 0; i < found->count; i++)
        any_new |= is_new(&found->at[i]);
    SCOPED(growth_list_free) growth_list gone = {0};
    if (any_new && !descend(later, earlier, threshold, follows_trend, &gone, error))
        return false;
    pair_moves(found, &gone);
    return true;
}

/* The kinds at each step of the last route followed, for the next to start from. */
struct follower {
    const struct spanning_tree *spanning;
    struct route route;
    struct matching kinds[DEEPEST_GROWTH];
};

static void back_up(struct follower *follower, size_t length)
{
    while (follower->route.length > length) {
        struct matching *kinds = &follower->kinds[--follower->route.length];
        matching_free(kinds);
        *kinds = (struct matching){0};
    }
}

static void follower_free(struct follower *follower)
{
    back_up(follower, 0);
}

static bool weigh_route(struct follower *follower, const struct route *route, uint64_t *weight,
                        struct error *error)
{
    struct group group = group_of_tops(follower->spanning);
    for (size_t depth = 0; depth < route->length; depth++) {
        struct matching *kinds = &follower->kinds[depth];
        if (depth == follower->route.length) {
            follower->route.length++;
            if (!matching_add(kinds, 0, follower->spanning, group, error))
                return false;
        } else if (follower->route.keys[depth] != route->keys[depth]) {
            back_up(follower, depth + 1);
        }
        follower->route.keys[depth] = route->keys[depth];
        uint32_t index = map_get(&kinds->by_key, route->keys[depth]);
        if (index == NONE)
            return true;
        group = matching_group(kinds, &kinds->list.at[index], 0);
        if (depth + 1 == route->length)
            *weight = kinds->list.at[index].in[0].weight;
    }
    return true;
}

bool weigh_growth(const growth_list *list, const struct spanning_tree *spanning, uint64_t *weights,
                  struct error *error)
{
    SCOPED(follower_free) struct follower follower = {.spanning = spanning};
    for (size_t i = 0; i < list->count; i++) {
        weights[i] = 0;
        if (!weigh_route(&follower, &list->at[i].route, &weights[i], error) ||
            (!weights[i] && !weigh_route(&follower, &list->at[i].former, &weights[i], error)))
            return false;
    }
    return true;
}

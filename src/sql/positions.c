#include "sql/positions.h"

#include "sql/database.h"

/* How many whole scans of the tree each column costs to build, roughly. */
#define SCANS_PER_POSITION_COLUMN 8
#define SCANS_PER_DOMINATOR_COLUMN 4

void positions_free(struct positions *positions)
{
    array_free(&positions->position);
    array_free(&positions->dominator);
}

uint32_t position_of_node(struct database *database, uint32_t node)
{
    struct positions *positions = &database->positions;
    const struct snapshot *snapshot = database->snapshot;
    const struct tree *tree = &snapshot->tree;
    if (node == NONE || strength_of(&tree->strength, node) == UNREACHABLE)
        return NONE;
    if (!positions->position.count && snapshot->referrers.position.count)
        array_borrow(&positions->position.raw, snapshot->referrers.position.at,
                     snapshot->referrers.position.count);
    if (positions->position.count)
        return positions->position.at[node] - 1;
    if (positions->position_steps > SCANS_PER_POSITION_COLUMN * tree->node.count)
        return database_record(database,
                               tree_list_positions(tree, 1, &positions->position, &database->error))
                   ? positions->position.at[node] - 1
                   : NONE;
    if (positions->last_node_plus_one != node + 1) {
        positions->last_node_plus_one = node + 1;
        positions->last_position = tree_position_of(tree, node);
        positions->position_steps += positions->last_position;
    }
    return positions->last_position;
}

static bool list_dominators(struct database *database)
{
    const struct tree *tree = &database->snapshot->tree;
    if (!array_resize(&database->positions.dominator, tree->node.count, &database->error))
        return false;
    uint32_t *dominator = database->positions.dominator.at;
    for (uint32_t position = 1, count = (uint32_t)tree->node.count; position < count; position++) {
        uint32_t above = position - 1;
        while (tree_end(tree, above) <= position)
            above = dominator[above];
        dominator[position] = above;
    }
    return true;
}

uint32_t dominator_of_position(struct database *database, uint32_t position)
{
    struct positions *positions = &database->positions;
    const struct tree *tree = &database->snapshot->tree;
    if (position == NONE || position == 0)
        return NONE;
    if (!positions->dominator.count &&
        positions->dominator_steps > SCANS_PER_DOMINATOR_COLUMN * tree->node.count &&
        !database_record(database, list_dominators(database)))
        return NONE;
    if (positions->dominator.count)
        return tree->node.at[positions->dominator.at[position]];
    uint32_t above = position - 1;
    while (tree_end(tree, above) <= position)
        above--;
    positions->dominator_steps += position - above;
    return tree->node.at[above];
}

/* The table `objects`. A row is a node, and only the columns that are read are worked out. */
#include "sql/objects_table.h"

#include "sql/largest_first.h"

#include <string.h>

/* Ordering all objects by class costs about as much as this many scans for one class. */
#define MOST_CLASS_SCANS 4

#define PREFETCH_DISTANCE ((ptrdiff_t)8)

enum walk { WALK_NODES, WALK_SHAPES, WALK_LIST, WALK_CHILDREN, WALK_LARGEST };

struct objects_scan {
    struct scan scan;
    enum walk walk;
    uint32_t position;  /* the row's, if the walk knows it; otherwise NONE */
    uint32_t only_type; /* or NONE */

    /* The nodes still to come. With WALK_CHILDREN, those whose children are. */
    uint32_t next_node;
    uint32_t end_node;

    bitset shapes;
    uint64_t matches_left; /* nodes of those shapes, garbage included */

    struct node_range list;
    struct object_order order;

    uint32_t parent; /* a node */
    uint32_t next_child;
    uint32_t children_end;

    struct largest_first largest;
};

static void release(struct scan *scan)
{
    struct objects_scan *objects = (struct objects_scan *)scan;
    array_free(&objects->shapes);
    object_order_free(&objects->order);
    largest_first_free(&objects->largest);
}

/* `node` may be NONE. */
static void walk_one(struct objects_scan *objects, enum walk walk, uint32_t node)
{
    objects->walk = walk;
    objects->next_node = node;
    objects->end_node = node == NONE ? NONE : node + 1;
}

static bool walk_in_order(struct objects_scan *objects, const char *keys, const bitset *shapes)
{
    struct database *database = objects->scan.database;
    const u32_array *nodes = &objects->order.nodes;
    if (!object_order_build(&objects->order, database, keys, shapes, &database->error))
        return false;
    objects->walk = WALK_LIST;
    objects->list = nodes->count ? (struct node_range){nodes->at, nodes->at + nodes->count}
                                 : (struct node_range){0};
    return true;
}

static bool walk_shapes(struct objects_scan *objects, enum objects_plan plan, const char *key)
{
    struct database *database = objects->scan.database;
    const struct heap *heap = database->heap;
    SCOPED_ARRAY bitset types = {0};
    array_free(&objects->shapes);
    if (!bitset_init(&types, heap->types.count, &database->error) ||
        !bitset_init(&objects->shapes, heap->shapes.count, &database->error))
        return false;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (class_matches(plan, key, heap_type_name(heap, type)))
            bitset_add(&types, type);
    objects->walk = WALK_SHAPES;
    objects->matches_left = 0;
    for (uint32_t shape = 0; shape < heap->shapes.count; shape++) {
        if (!heap->shapes.at[shape].count || !bitset_has(&types, heap->shapes.at[shape].type))
            continue;
        bitset_add(&objects->shapes, shape);
        objects->matches_left += heap->shapes.at[shape].count;
    }
    return true;
}

/* `name` may be NULL, which no class has. */
static bool walk_class(struct objects_scan *objects, const char *name)
{
    static const char KEYS[] = {KEY_CLASS, '\0'};
    struct database *database = objects->scan.database;
    if (!name) {
        walk_one(objects, WALK_NODES, NONE);
        return true;
    }
    if (database->class_scans < MOST_CLASS_SCANS) {
        database->class_scans++;
        return walk_shapes(objects, OBJECTS_BY_CLASS, name);
    }
    if (!database->by_class.run_ends.count &&
        !object_order_build(&database->by_class, database, KEYS, NULL, &database->error))
        return false;
    objects->walk = WALK_LIST;
    objects->list = object_order_find_class(&database->by_class, database->heap, name);
    return true;
}

static bool walk_class_object(struct objects_scan *objects, uint32_t node)
{
    const struct heap *heap = objects->scan.database->heap;
    uint32_t type = node == NONE ? NONE : heap_type_of_class_object(heap, node);
    objects->only_type = type;
    return walk_class(objects, type == NONE ? NULL : heap_type_name(heap, type));
}

/* Any pattern but plain text of a length that SQLite accepts is left for it to judge. */
static bool walk_pattern(struct objects_scan *objects, enum objects_plan plan, sqlite3_value *key)
{
    struct database *database = objects->scan.database;
    const char *pattern = plain_text_of(database, key);
    int longest = sqlite3_limit(database->connection, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, -1);
    return !pattern || strlen(pattern) > (size_t)longest || walk_shapes(objects, plan, pattern);
}

static bool choose_walk(struct objects_scan *objects, enum objects_plan plan, sqlite3_value **keys)
{
    struct database *database = objects->scan.database;
    switch (plan) {
    case ALL_OBJECTS:
        break;
    case OBJECT_BY_ID:
        walk_one(objects, WALK_NODES, node_named_by(database, keys[0]));
        break;
    case OBJECTS_BY_DOMINATOR:
        walk_one(objects, WALK_CHILDREN, node_named_by(database, keys[0]));
        break;
    case OBJECTS_WITHOUT_DOMINATOR:
        walk_one(objects, WALK_CHILDREN, database->heap->graph.root);
        break;
    case OBJECTS_BY_CLASS:
        return is_number(keys[0]) || walk_class(objects, plain_text_of(database, keys[0]));
    case OBJECTS_BY_CLASS_ID:
        return walk_class_object(objects, node_named_by(database, keys[0]));
    case OBJECTS_BY_CLASS_LIKE:
    case OBJECTS_BY_CLASS_GLOB:
        return walk_pattern(objects, plan, keys[0]);
    case OBJECTS_GROUPED_BY_DOMINATOR:
        /* The root comes first, as the only child of nothing. */
        objects->walk = WALK_CHILDREN;
        objects->parent = NONE;
        objects->children_end = 1;
        objects->end_node = graph_node_count(&database->heap->graph);
        break;
    case OBJECTS_LARGEST_FIRST:
        objects->walk = WALK_LARGEST;
        largest_first_start(&objects->largest);
        break;
    }
    return true;
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    struct objects_scan *objects = (struct objects_scan *)scan;
    objects->walk = WALK_NODES;
    objects->position = objects->only_type = NONE;
    objects->next_node = objects->next_child = objects->children_end = 0;
    objects->end_node = scan->database->heap->totals.object_count;
    const char *order = strchr(detail, ORDER_MARK);
    return choose_walk(objects, (enum objects_plan)plan, keys) &&
           (!order || walk_in_order(objects, order + 1,
                                    objects->walk == WALK_SHAPES ? &objects->shapes : NULL));
}

static uint32_t next_of_shapes(struct objects_scan *objects)
{
    if (!objects->matches_left)
        return NONE;
    for (uint32_t node = objects->next_node; node < objects->end_node; node++) {
        if (bitset_has(&objects->shapes, heap_shape_of(objects->scan.database->heap, node))) {
            objects->matches_left--;
            objects->next_node = node + 1;
            return node;
        }
    }
    return NONE;
}

/* One class's objects lie far apart, so each row would wait on memory for each column. */
HOT_INLINE uint32_t next_of_list(struct objects_scan *objects)
{
    const struct database *database = objects->scan.database;
    const struct tree *tree = &database->snapshot->tree;
    const uint32_t *next = objects->list.begin;
    if (next == objects->list.end)
        return NONE;
    if (objects->list.end - next > 2 * PREFETCH_DISTANCE) {
        uint32_t far = next[2 * PREFETCH_DISTANCE];
        packed_prefetch(&database->heap->packed_shape_of, far);
        strength_prefetch(&tree->strength, far);
        const uint32_t *position_of = database->positions.position.at;
        if (position_of) {
            uint32_t near = position_of[next[PREFETCH_DISTANCE]] - 1;
            __builtin_prefetch(&position_of[far]);
            if (near != NONE) {
                __builtin_prefetch(&tree->descendants.bytes.at[near]);
                packed_prefetch(&tree->bytes_before, near);
            }
        }
    }
    return *objects->list.begin++;
}

static uint32_t next_child(struct objects_scan *objects)
{
    struct database *database = objects->scan.database;
    const struct tree *tree = &database->snapshot->tree;
    while (objects->next_child >= objects->children_end) {
        if (objects->next_node == objects->end_node)
            return NONE;
        objects->parent = objects->next_node++;
        uint32_t position = position_of_node(database, objects->parent);
        objects->next_child = position + 1;
        objects->children_end = position == NONE ? 0 : tree_end(tree, position);
    }
    objects->position = objects->next_child;
    objects->next_child = tree_end(tree, objects->position);
    return tree->node.at[objects->position];
}

/* Sets `*node`, to NONE at the end. It may be one that the table does not list. */
HOT_INLINE bool next_node(struct objects_scan *objects, uint32_t *node)
{
    struct database *database = objects->scan.database;
    const struct tree *tree = &database->snapshot->tree;
    switch (objects->walk) {
    case WALK_NODES:
        *node = objects->next_node < objects->end_node ? objects->next_node++ : NONE;
        break;
    case WALK_SHAPES:
        *node = next_of_shapes(objects);
        break;
    case WALK_LIST:
        *node = next_of_list(objects);
        break;
    case WALK_CHILDREN:
        *node = next_child(objects);
        break;
    case WALK_LARGEST:
        if (!largest_first_next(&objects->largest, tree, &objects->position, &database->error))
            return false;
        *node = objects->position == NONE ? NONE : tree->node.at[objects->position];
        break;
    }
    return true;
}

static bool advance(struct scan *scan)
{
    struct objects_scan *objects = (struct objects_scan *)scan;
    const struct database *database = scan->database;
    uint32_t node = NONE;
    do {
        if (!next_node(objects, &node))
            return false;
    } while (node != NONE && (!database_lists(database, node) ||
                              (objects->only_type != NONE &&
                               heap_type_of(database->heap, node) != objects->only_type)));
    scan->row = node;
    scan->ended = node == NONE;
    return true;
}

static uint32_t position_of_row(const struct objects_scan *objects)
{
    return objects->position != NONE
               ? objects->position
               : position_of_node(objects->scan.database, (uint32_t)objects->scan.row);
}

static struct datum read_column(struct scan *scan, int column)
{
    const struct objects_scan *objects = (struct objects_scan *)scan;
    struct database *database = scan->database;
    const struct heap *heap = database->heap;
    uint32_t node = (uint32_t)scan->row;
    switch ((enum objects_column)column) {
    case OBJECT_ID:
        return text_datum(ids_write(&database->ids, &database->scanner, node));
    case OBJECT_CLASS:
        return name_datum(heap_class_name(heap, node));
    case OBJECT_SHALLOW:
        return integer_datum(heap_shallow_size(heap, node));
    case OBJECT_RETAINED:
        return retained_datum(database, position_of_row(objects));
    case OBJECT_DOMINATOR:
        return id_datum(database, objects->walk == WALK_CHILDREN
                                      ? objects->parent
                                      : dominator_of_position(database, position_of_row(objects)));
    case OBJECT_REACHABILITY:
        return name_datum(strength_name(strength_of(&database->snapshot->tree.strength, node)));
    case OBJECT_CLASS_ID:
        return id_datum(database, heap->types.at[heap_type_of(heap, node)].node);
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [OBJECT_ID] = {"id", COLUMN_ID},
    [OBJECT_CLASS] = {"class", COLUMN_CLASS},
    [OBJECT_SHALLOW] = {"shallow", COLUMN_INTEGER},
    [OBJECT_RETAINED] = {"retained", COLUMN_INTEGER},
    [OBJECT_DOMINATOR] = {"dominator", COLUMN_ID},
    [OBJECT_REACHABILITY] = {"reachability", COLUMN_TEXT},
    [OBJECT_CLASS_ID] = {"class_id", COLUMN_ID},
};

const struct virtual_table OBJECTS_TABLE = {
    .name = "objects",
    .columns = COLUMNS,
    .column_count = COUNT_OF(COLUMNS),
    .scan_size = sizeof(struct objects_scan),
    .plan = plan_objects,
    .start = start,
    .advance = advance,
    .read = read_column,
    .release = release,
};

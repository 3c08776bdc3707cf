/* Costs are in rows of a plain scan. */
#include "sql/objects_table.h"

#include <string.h>

#define LOOK_UP_COST 4
#define TYPICAL_CHILDREN 10

/* The part of the heap that a class or pattern is taken to have, unless it is a literal. */
#define TYPICAL_CLASS_SHARE 0.01

/* What it costs to pass over an object of another class. */
#define SKIP_COST 0.01

/* A small heap is planned for as if it had this many objects, or scans would look free. */
#define FEWEST_ASSUMED 100000

#define MOST_ORDER_KEYS 8

bool class_matches(enum objects_plan plan, const char *key, const char *name)
{
    if (plan == OBJECTS_BY_CLASS_LIKE)
        return sqlite3_strlike(key, name, 0) == 0;
    return (plan == OBJECTS_BY_CLASS_GLOB ? sqlite3_strglob(key, name) : strcmp(key, name)) == 0;
}

static double assumed_objects(const struct heap *heap)
{
    return MAX(heap->totals.object_count, FEWEST_ASSUMED);
}

static double estimate_instances(struct database *database, sqlite3_index_info *info,
                                 enum objects_plan plan, int condition)
{
    const struct heap *heap = database->heap;
    sqlite3_value *literal = literal_of(info, condition);
    /* SQLite refuses a pattern that is too long to match quickly, but only once it runs. */
    const char *key = literal && plan == OBJECTS_BY_CLASS ? plain_text_of(database, literal) : NULL;
    if (!key)
        return assumed_objects(heap) * TYPICAL_CLASS_SHARE;
    double count = 0;
    for (size_t i = 0; i < heap->shapes.count; i++)
        if (strcmp(key, heap_type_name(heap, heap->shapes.at[i].type)) == 0)
            count += heap->shapes.at[i].count;
    return count;
}

static char order_key(const struct sqlite3_index_orderby *term, bool grouping)
{
    switch (term->iColumn) {
    case OBJECT_CLASS:
        return term->desc ? KEY_CLASS_DESCENDING : KEY_CLASS;
    case OBJECT_SHALLOW:
        return term->desc ? KEY_SHALLOW_DESCENDING : KEY_SHALLOW;
    case OBJECT_CLASS_ID:
        return grouping ? KEY_CLASS_ID : 0;
    case OBJECT_REACHABILITY:
        return grouping ? KEY_REACHABILITY : 0;
    default:
        return 0;
    }
}

/* Takes over the sorting if object_order.c can do it. */
static void offer_order(struct database *database, sqlite3_index_info *info)
{
    char keys[MOST_ORDER_KEYS + 1] = "";
    if (!info->nOrderBy || info->nOrderBy > MOST_ORDER_KEYS)
        return;
    for (int i = 0; i < info->nOrderBy; i++) {
        keys[i] = order_key(&info->aOrderBy[i], only_groups(info));
        if (!keys[i])
            return;
    }
    info->idxStr = sqlite3_mprintf("%s, in order %c%s", info->idxStr, ORDER_MARK, keys);
    info->needToFreeIdxStr = info->orderByConsumed = true;
    database_record(database, info->idxStr || fail_memory(&database->error));
}

static bool is_ordered_by(const sqlite3_index_info *info, enum objects_column column)
{
    return info->nOrderBy == 1 && info->aOrderBy[0].iColumn == (int)column;
}

static void plan_whole_table(struct database *database, sqlite3_index_info *info)
{
    double all = assumed_objects(database->heap);
    if (is_ordered_by(info, OBJECT_RETAINED) && info->aOrderBy[0].desc) {
        choose_plan(info, OBJECTS_LARGEST_FIRST, "largest first", NO_CONDITION, all, all);
        info->orderByConsumed = true;
    } else if (is_ordered_by(info, OBJECT_DOMINATOR) && only_groups(info)) {
        choose_plan(info, OBJECTS_GROUPED_BY_DOMINATOR, "all, grouped by dominator", NO_CONDITION,
                    all, all);
        info->orderByConsumed = true;
    } else {
        choose_plan(info, ALL_OBJECTS, "all", NO_CONDITION, all, all);
        offer_order(database, info);
    }
}

void plan_objects(const struct virtual_table *table, struct database *database,
                  sqlite3_index_info *info)
{
    /* The narrowest first. */
    static const struct {
        enum objects_column column;
        unsigned char test;
        enum objects_plan plan;
        const char *name;
    } LOOK_UPS[] = {
        {OBJECT_ID, SQLITE_INDEX_CONSTRAINT_EQ, OBJECT_BY_ID, "by id"},
        {OBJECT_DOMINATOR, SQLITE_INDEX_CONSTRAINT_EQ, OBJECTS_BY_DOMINATOR, "by dominator"},
        {OBJECT_CLASS_ID, SQLITE_INDEX_CONSTRAINT_EQ, OBJECTS_BY_CLASS_ID, "by class_id"},
        {OBJECT_CLASS, SQLITE_INDEX_CONSTRAINT_EQ, OBJECTS_BY_CLASS, "by class"},
        {OBJECT_CLASS, SQLITE_INDEX_CONSTRAINT_GLOB, OBJECTS_BY_CLASS_GLOB, "by class pattern"},
        {OBJECT_CLASS, SQLITE_INDEX_CONSTRAINT_LIKE, OBJECTS_BY_CLASS_LIKE, "by class pattern"},
    };
    (void)table;
    const struct heap *heap = database->heap;
    for (size_t i = 0; i < COUNT_OF(LOOK_UPS); i++) {
        int condition = find_condition(info, (int)LOOK_UPS[i].column, LOOK_UPS[i].test);
        if (condition == NO_CONDITION)
            continue;
        enum objects_plan plan = LOOK_UPS[i].plan;
        bool pattern = LOOK_UPS[i].test != SQLITE_INDEX_CONSTRAINT_EQ;
        double rows = plan == OBJECT_BY_ID ? 1
                      : plan == OBJECTS_BY_DOMINATOR
                          ? TYPICAL_CHILDREN
                          : estimate_instances(database, info, plan, condition);
        choose_plan(info, (int)plan, LOOK_UPS[i].name, condition, rows,
                    LOOK_UP_COST + rows + (pattern ? assumed_objects(heap) * SKIP_COST : 0));
        /* Ordering takes a pass over the heap, which a pattern needs anyway. */
        if (pattern)
            offer_order(database, info);
        else if (plan == OBJECTS_BY_CLASS && is_ordered_by(info, OBJECT_CLASS))
            info->orderByConsumed =
                literal_of(info, condition) && !is_number(literal_of(info, condition));
        return;
    }
    double rows = assumed_objects(heap) * TYPICAL_CLASS_SHARE;
    if (!heap_is_object(heap, heap->graph.root) &&
        find_condition(info, OBJECT_DOMINATOR, SQLITE_INDEX_CONSTRAINT_ISNULL) != NO_CONDITION)
        choose_plan(info, OBJECTS_WITHOUT_DOMINATOR, "by dominator", NO_CONDITION, rows, rows);
    else
        plan_whole_table(database, info);
}

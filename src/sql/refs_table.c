/* The table `refs`: the references that reachable objects and stack frames hold. */
#include "base/radix_sort.h"
#include "sql/virtual_table.h"

/* In rows of a plain scan of `objects`. */
#define ROW_COST 4
#define BY_SOURCE_COST 10
#define BY_TARGET_COST 40

#define TYPICAL_REFERENCES 3
#define FEWEST_ASSUMED 300000

enum refs_column { REF_SOURCE, REF_TARGET, REF_KIND, REF_FIELD, REF_ELEMENT, REF_STRENGTH };
enum refs_plan { ALL_REFS, REFS_BY_SOURCE, REFS_BY_TARGET, REFS_BY_BOTH };

struct refs_scan {
    struct scan scan;
    uint32_t target;     /* NONE for any */
    u64_array referrers; /* in their high halves, sorted */
    bool by_referrers;
    /* The sources still to come: nodes, or places in `referrers`. */
    size_t next_source;
    size_t end_source;

    uint32_t source;
    reference_list references;
    size_t next_reference;
};

static void release(struct scan *scan)
{
    struct refs_scan *refs = (struct refs_scan *)scan;
    array_free(&refs->referrers);
    array_free(&refs->references);
}

static void plan_refs(const struct virtual_table *table, struct database *database,
                      sqlite3_index_info *info)
{
    (void)table;
    int source = find_condition(info, REF_SOURCE, SQLITE_INDEX_CONSTRAINT_EQ);
    int target = find_condition(info, REF_TARGET, SQLITE_INDEX_CONSTRAINT_EQ);
    double all = (double)MAX(database->heap->graph.targets.count, FEWEST_ASSUMED);
    if (source != NO_CONDITION && target != NO_CONDITION) {
        choose_plan(info, REFS_BY_BOTH, "by source and target", source, 1, BY_SOURCE_COST);
        info->aConstraintUsage[target].argvIndex = 2;
    } else if (source != NO_CONDITION) {
        choose_plan(info, REFS_BY_SOURCE, "by source", source, TYPICAL_REFERENCES, BY_SOURCE_COST);
    } else if (target != NO_CONDITION) {
        choose_plan(info, REFS_BY_TARGET, "by target", target, TYPICAL_REFERENCES, BY_TARGET_COST);
    } else {
        choose_plan(info, ALL_REFS, "all", NO_CONDITION, all, all * ROW_COST);
    }
    info->orderByConsumed =
        info->nOrderBy == 1 && info->aOrderBy[0].iColumn == REF_SOURCE && only_groups(info);
}

/* Sorting puts them in file order, and a node that refers both strongly and weakly beside itself.
 */
static bool list_referrers(struct refs_scan *refs)
{
    struct database *database = refs->scan.database;
    struct snapshot *snapshot = database->snapshot;
    if (!snapshot->referrers.position.count &&
        !snapshot_index_referrers(snapshot, database->work, &database->error))
        return false;
    refs->referrers.count = 0;
    struct referrer_walk walk = referrers_of(&snapshot->referrers, refs->target);
    for (uint32_t node = 0; (node = referrers_next(&walk)) != NONE;)
        if (!array_push(&refs->referrers, &database->error, pair_key(node, 0)))
            return false;
    radix_sort_by_high_half(&refs->referrers, graph_node_count(&database->heap->graph));
    refs->by_referrers = true;
    refs->end_source = refs->referrers.count;
    return true;
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    (void)detail;
    struct refs_scan *refs = (struct refs_scan *)scan;
    struct database *database = scan->database;
    refs->source = refs->target = NONE;
    refs->by_referrers = false;
    refs->next_source = refs->end_source = refs->next_reference = refs->references.count = 0;
    if (plan == REFS_BY_TARGET || plan == REFS_BY_BOTH) {
        refs->target = node_named_by(database, keys[plan == REFS_BY_BOTH]);
        if (refs->target == NONE)
            return true;
    }
    if (plan == REFS_BY_TARGET)
        return list_referrers(refs);
    if (plan == ALL_REFS) {
        refs->end_source = graph_node_count(&database->heap->graph);
        return true;
    }
    refs->next_source = node_named_by(database, keys[0]);
    refs->end_source = refs->next_source + (refs->next_source != NONE);
    return true;
}

/* A root that is no object has no id; the table `roots` has what it holds. */
static bool is_source(const struct database *database, uint32_t node)
{
    return strength_of(&database->snapshot->tree.strength, node) != UNREACHABLE &&
           (heap_is_object(database->heap, node) || heap_frame(database->heap, node));
}

static bool advance(struct scan *scan)
{
    struct refs_scan *refs = (struct refs_scan *)scan;
    struct database *database = scan->database;
    while (refs->next_reference == refs->references.count) {
        scan->ended = refs->next_source == refs->end_source;
        if (scan->ended)
            return true;
        size_t at = refs->next_source++;
        uint32_t source = (uint32_t)(refs->by_referrers ? refs->referrers.at[at] >> 32 : at);
        if (source == refs->source || !is_source(database, source))
            continue;
        refs->source = source;
        refs->next_reference = 0;
        /* Millions of sources may go by without a row, and so without the progress handler. */
        if (!database_check(database, &database->error) ||
            !(refs->target == NONE
                  ? references_from(database, source, &refs->references)
                  : references_between(database, source, refs->target, &refs->references)))
            return false;
    }
    scan->row = pair_key(refs->source, refs->references.at[refs->next_reference++].ordinal);
    return true;
}

static struct datum read_column(struct scan *scan, int column)
{
    const struct refs_scan *refs = (struct refs_scan *)scan;
    const struct reference *reference = &refs->references.at[refs->next_reference - 1];
    struct database *database = scan->database;
    switch ((enum refs_column)column) {
    case REF_SOURCE:
        return text_datum(ids_write(&database->ids, &database->scanner, refs->source));
    case REF_TARGET:
        return text_datum(reference_target_id(database, reference));
    case REF_KIND:
        return name_datum(field_kind_name(reference->kind));
    case REF_FIELD:
        return name_datum(reference->name);
    case REF_ELEMENT:
        return reference->index == NONE ? NULL_DATUM : integer_datum(reference->index);
    case REF_STRENGTH:
        return name_datum(strength_name(reference->strength));
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [REF_SOURCE] = {"source", COLUMN_ID},        [REF_TARGET] = {"target", COLUMN_ID},
    [REF_KIND] = {"kind", COLUMN_TEXT},          [REF_FIELD] = {"field", COLUMN_TEXT},
    [REF_ELEMENT] = {"element", COLUMN_INTEGER}, [REF_STRENGTH] = {"strength", COLUMN_TEXT},
};

const struct virtual_table REFS_TABLE = {
    .name = "refs",
    .columns = COLUMNS,
    .column_count = COUNT_OF(COLUMNS),
    .scan_size = sizeof(struct refs_scan),
    .plan = plan_refs,
    .start = start,
    .advance = advance,
    .read = read_column,
    .release = release,
};

/* The table `garbage`: the objects that no root reaches. A row is a node. */
#include "sql/listing.h"

enum garbage_column { GARBAGE_ID, GARBAGE_CLASS, GARBAGE_SHALLOW };

static bool list_garbage(const struct database *database, u64_array *rows, struct error *error)
{
    for (uint32_t node = 0; node < database->heap->totals.object_count; node++)
        if (strength_of(&database->snapshot->tree.strength, node) == UNREACHABLE &&
            heap_counts(database->heap, node) && !array_push(rows, error, node))
            return false;
    return true;
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    (void)detail;
    return listing_start(scan, &scan->database->garbage, list_garbage, plan, keys);
}

static struct datum read_column(struct scan *scan, int column)
{
    struct database *database = scan->database;
    uint32_t node = (uint32_t)scan->row;
    switch ((enum garbage_column)column) {
    case GARBAGE_ID:
        return id_datum(database, node);
    case GARBAGE_CLASS:
        return name_datum(heap_class_name(database->heap, node));
    case GARBAGE_SHALLOW:
        return integer_datum(heap_shallow_size(database->heap, node));
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [GARBAGE_ID] = {"id", COLUMN_ID},
    [GARBAGE_CLASS] = {"class", COLUMN_TEXT},
    [GARBAGE_SHALLOW] = {"shallow", COLUMN_INTEGER},
};

const struct virtual_table GARBAGE_TABLE = LISTING_TABLE("garbage", COLUMNS, start, read_column);

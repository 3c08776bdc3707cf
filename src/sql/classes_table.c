/* The table `classes`. A row is a type, and its totals are those of the command. */
#include "sql/database.h"

#include "sql/listing.h"

enum classes_column {
    CLASS_ID,
    CLASS_NAME,
    CLASS_COUNT,
    CLASS_SHALLOW,
    CLASS_RETAINED,
    CLASS_SUPERCLASS,
    CLASS_LOADER,
    CLASS_HAS_TEXT,
};

static bool list_classes(const struct database *database, u64_array *rows, struct error *error)
{
    const struct heap *heap = database->heap;
    for (uint32_t type = 0; type < heap->types.count; type++)
        if (heap->types.at[type].kind != TYPE_SYNTHETIC && !array_push(rows, error, type))
            return false;
    return true;
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    (void)detail;
    return listing_start(scan, &scan->database->classes, list_classes, plan, keys);
}

bool find_classes_named(struct database *database, const char *name, u64_array *types)
{
    struct scan scan = {.table = &CLASSES_TABLE, .database = database};
    return listing_find(&scan, &database->classes, list_classes, CLASS_NAME, name, types);
}

static bool total_classes(struct database *database)
{
    uint32_t count = (uint32_t)database->heap->types.count;
    SCOPED_ARRAY u32_array group_of_type = {0};
    if (!array_resize(&group_of_type, count, &database->error))
        return false;
    for (uint32_t type = 0; type < count; type++)
        group_of_type.at[type] = LEFT_OUT + 1 + type;
    return total_groups(database->heap, &database->snapshot->tree, group_of_type.at, count + 1,
                        database->work->threads, &database->class_totals, &database->error);
}

static struct group_total total_of(struct database *database, uint64_t type)
{
    if (!database->class_totals.count && !database_record(database, total_classes(database)))
        return (struct group_total){0};
    return database->class_totals.at[LEFT_OUT + 1 + type];
}

static struct datum read_column(struct scan *scan, int column)
{
    struct database *database = scan->database;
    const struct heap *heap = database->heap;
    const struct type *type = &heap->types.at[scan->row];
    switch ((enum classes_column)column) {
    case CLASS_ID:
        return id_datum(database, type->node);
    case CLASS_NAME:
        return name_datum(heap_name(heap, type->name));
    case CLASS_COUNT:
        return integer_datum(total_of(database, scan->row).reachable.count);
    case CLASS_SHALLOW:
        return integer_datum(total_of(database, scan->row).reachable.bytes);
    case CLASS_RETAINED:
        return integer_datum(total_of(database, scan->row).retained);
    case CLASS_SUPERCLASS:
        return id_datum(database, type->super == NONE ? NONE : heap->types.at[type->super].node);
    case CLASS_LOADER:
        return id_datum(database, type->loader);
    case CLASS_HAS_TEXT:
        return integer_datum(type_has_text(&database->snapshot->interpreter, (uint32_t)scan->row));
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [CLASS_ID] = {"id", COLUMN_ID},
    [CLASS_NAME] = {"name", COLUMN_CLASS},
    [CLASS_COUNT] = {"count", COLUMN_INTEGER},
    [CLASS_SHALLOW] = {"shallow", COLUMN_INTEGER},
    [CLASS_RETAINED] = {"retained", COLUMN_INTEGER},
    [CLASS_SUPERCLASS] = {"superclass", COLUMN_ID},
    [CLASS_LOADER] = {"loader", COLUMN_ID},
    [CLASS_HAS_TEXT] = {"has_text", COLUMN_INTEGER},
};

const struct virtual_table CLASSES_TABLE = LISTING_TABLE("classes", COLUMNS, start, read_column);

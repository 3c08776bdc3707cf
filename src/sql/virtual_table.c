#include "sql/virtual_table.h"

#include "sql/database.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Before this version a table can see neither literals nor why an order is wanted. */
#define HAS_PLANNING_AIDS (SQLITE_VERSION_NUMBER >= 3038000)

/* SQLite drops an ORDER BY that repeats the GROUP BY, even if it told a table that the groups may
 * come in any order. Only its testing interface turns that off; this is its SQLITE_GroupByOrder. */
#define GROUPING_COVERS_ORDER 0x4

const struct virtual_table *const VIRTUAL_TABLES[] = {
    &OBJECTS_TABLE, &REFS_TABLE,    &CLASSES_TABLE, &ROOTS_TABLE,
    &FRAMES_TABLE,  &GARBAGE_TABLE, &ENTRIES_TABLE, NULL,
};

struct connected_table {
    sqlite3_vtab base;
    const struct virtual_table *table;
    struct database *database;
};

static int declare(sqlite3 *connection, const struct virtual_table *table)
{
    static const char *const DECLARED[] = {
        [COLUMN_TEXT] = "TEXT",       [COLUMN_CLASS] = "TEXT", [COLUMN_ID] = "TEXT",
        [COLUMN_INTEGER] = "INTEGER", [COLUMN_ANY] = "",       [COLUMN_ARGUMENT] = "HIDDEN"};
    SCOPED_TEXT struct text schema = {0};
    for (int i = 0; i < table->column_count; i++)
        text_printf(&schema, "%s%s %s", i ? ", " : "CREATE TABLE x(", table->columns[i].name,
                    DECLARED[table->columns[i].type]);
    text_add(&schema, ")");
    return schema.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(connection, text_string(&schema));
}

static int connect_table(sqlite3 *connection, void *database, int count, const char *const *words,
                         sqlite3_vtab **result, char **message)
{
    (void)count, (void)message;
    const char *name = words[2];
    const struct virtual_table *const *table = VIRTUAL_TABLES;
    while (*table && strcmp((*table)->name, name) != 0)
        table++;
    int status = *table ? declare(connection, *table) : SQLITE_ERROR;
    if (status != SQLITE_OK)
        return status;
    struct connected_table *connected = malloc(sizeof *connected);
    if (!connected)
        return SQLITE_NOMEM;
    *connected = (struct connected_table){.table = *table, .database = database};
    *result = &connected->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static void hint_at_literals(const struct connected_table *connected, sqlite3_index_info *info)
{
    struct database *database = connected->database;
    for (int i = 0; i < info->nConstraint; i++) {
        int column = info->aConstraint[i].iColumn;
        bool equates = info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ && column >= 0 &&
                       strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0;
        sqlite3_value *literal = equates ? literal_of(info, i) : NULL;
        if (literal && connected->table->columns[column].type == COLUMN_ID)
            hint_at_id(database, literal);
        else if (literal && connected->table->columns[column].type == COLUMN_CLASS)
            hint_at_class(database, literal);
    }
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    const struct connected_table *connected = (struct connected_table *)table;
    hint_at_literals(connected, info);
    connected->table->plan(connected->table, connected->database, info);
    return connected->database->failed ? SQLITE_ERROR : SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    const struct connected_table *connected = (struct connected_table *)table;
    struct scan *scan = calloc(1, connected->table->scan_size);
    if (!scan)
        return SQLITE_NOMEM;
    scan->table = connected->table;
    scan->database = connected->database;
    *result = &scan->base;
    return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
    struct scan *scan = (struct scan *)cursor;
    if (scan->table->release)
        scan->table->release(scan);
    free(scan);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
    struct scan *scan = (struct scan *)cursor;
    return database_record(scan->database, scan->table->advance(scan)) ? SQLITE_OK : SQLITE_ERROR;
}

static int first_row(sqlite3_vtab_cursor *cursor, int plan, const char *detail, int key_count,
                     sqlite3_value **keys)
{
    (void)key_count;
    struct scan *scan = (struct scan *)cursor;
    struct database *database = scan->database;
    scan->ended = false;
    /* A start may take a pass over the heap, so they cannot wait for the progress handler. */
    bool started =
        database_check(database, &database->error) && scan->table->start(scan, plan, detail, keys);
    return database_record(database, started) ? next_row(cursor) : SQLITE_ERROR;
}

static int has_ended(sqlite3_vtab_cursor *cursor)
{
    return ((struct scan *)cursor)->ended;
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
    struct scan *scan = (struct scan *)cursor;
    return_datum(context, scan->table->read(scan, column));
    return scan->database->failed ? SQLITE_ERROR : SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)((struct scan *)cursor)->row;
    return SQLITE_OK;
}

int add_virtual_tables(struct database *database)
{
    static const sqlite3_module MODULE = {
        .xCreate = connect_table,
        .xConnect = connect_table,
        .xBestIndex = best_index,
        .xDisconnect = disconnect_table,
        .xDestroy = disconnect_table,
        .xOpen = open_scan,
        .xClose = close_scan,
        .xFilter = first_row,
        .xNext = next_row,
        .xEof = has_ended,
        .xColumn = read_column,
        .xRowid = read_rowid,
    };
    sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, database->connection,
                         GROUPING_COVERS_ORDER);
    int status = sqlite3_create_module(database->connection, "holdfast", &MODULE, database);
    for (const struct virtual_table *const *table = VIRTUAL_TABLES; *table && status == SQLITE_OK;
         table++) {
        SCOPED_TEXT struct text statement = {0};
        text_printf(&statement, "CREATE VIRTUAL TABLE %s USING holdfast", (*table)->name);
        status = statement.failed ? SQLITE_NOMEM
                                  : sqlite3_exec(database->connection, text_string(&statement),
                                                 NULL, NULL, NULL);
    }
    return status;
}

struct datum id_datum(struct database *database, uint32_t node)
{
    return text_datum(ids_write(&database->ids, database_inspector(database), node));
}

struct datum retained_datum(struct database *database, uint32_t position)
{
    return position == NONE ? NULL_DATUM
                            : integer_datum(tree_retained(&database->snapshot->tree, position));
}

void return_datum(sqlite3_context *context, struct datum datum)
{
    if (datum.type == DATUM_INTEGER)
        sqlite3_result_int64(context, datum.integer);
    else if (datum.type == DATUM_REAL)
        sqlite3_result_double(context, datum.real);
    else if (datum.type == DATUM_NULL)
        sqlite3_result_null(context);
    else
        sqlite3_result_text(context, datum.text, -1,
                            datum.type == DATUM_LASTING_TEXT ? SQLITE_STATIC : SQLITE_TRANSIENT);
}

int find_condition(sqlite3_index_info *info, int column, unsigned char test)
{
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraint[i].usable && info->aConstraint[i].iColumn == column &&
            info->aConstraint[i].op == test &&
            strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0)
            return i;
    return NO_CONDITION;
}

sqlite3_value *literal_of(sqlite3_index_info *info, int condition)
{
    sqlite3_value *value = NULL;
#if HAS_PLANNING_AIDS
    sqlite3_vtab_rhs_value(info, condition, &value);
#else
    (void)info, (void)condition;
#endif
    return value;
}

bool only_groups(sqlite3_index_info *info)
{
#if HAS_PLANNING_AIDS
    return sqlite3_vtab_distinct(info) == 1 && !sqlite3_compileoption_used("UNTESTABLE");
#else
    (void)info;
    return false;
#endif
}

void choose_plan(sqlite3_index_info *info, int plan, const char *name, int condition, double rows,
                 double cost)
{
    info->idxNum = plan;
    info->idxStr = (char *)name;
    info->estimatedRows = (sqlite3_int64)MAX(rows, 1);
    info->estimatedCost = MAX(cost, 1);
    if (condition != NO_CONDITION)
        info->aConstraintUsage[condition].argvIndex = 1;
}

const char *plain_text_of(struct database *database, sqlite3_value *value)
{
    if (sqlite3_value_type(value) != SQLITE_TEXT)
        return NULL;
    const char *text = (const char *)sqlite3_value_text(value);
    if (!text)
        database_record(database, fail_memory(&database->error));
    return text && strlen(text) == (size_t)sqlite3_value_bytes(value) ? text : NULL;
}

uint32_t node_named_by(struct database *database, sqlite3_value *value)
{
    const char *text = plain_text_of(database, value);
    uint32_t node = NONE;
    if (text)
        database_record(database, ids_find(&database->ids, database_inspector(database), text,
                                           &node, &database->error));
    return node;
}

bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

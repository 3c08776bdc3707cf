#include "sql/query.h"

#include "sql/database.h"
#include "sql/virtual_table.h"

#include <stdlib.h>
#include <string.h>

/* Of SQLite's virtual machine. */
#define INSTRUCTIONS_PER_CHECK 1000

#define ONLY_READS "a query can only read: give one SELECT, WITH, VALUES or EXPLAIN"

static int should_stop(void *database)
{
    struct error ignored;
    return !database_check(database, &ignored);
}

/* With `sql`, only those that it mentions. */
static void list_tables(struct text *text, const char *sql)
{
    const char *separator = "";
    for (const struct virtual_table *const *table = VIRTUAL_TABLES; *table; table++) {
        if (sql && !strcasestr(sql, (*table)->name))
            continue;
        text_printf(text, "%s%s(", separator, (*table)->name);
        for (int i = 0; i < (*table)->column_count; i++)
            text_printf(text, "%s%s", i ? ", " : "", (*table)->columns[i].name);
        text_add(text, ")");
        separator = ", ";
    }
}

static bool fail_to_compile(sqlite3 *connection, const char *sql, struct error *error)
{
    const char *cause = sqlite3_errmsg(connection);
    if (sqlite3_errcode(connection) == SQLITE_NOMEM)
        return fail_memory(error);
    if (sqlite3_errcode(connection) == SQLITE_AUTH || ends_with(cause, "may not be modified"))
        return fail(error, ONLY_READS);
    SCOPED_TEXT struct text known = {0};
    const char *lead = "";
    if (starts_with(cause, "no such column"))
        list_tables(&known, sql);
    if (known.chars.count) {
        lead = "; the columns are ";
    } else if (starts_with(cause, "no such table") || starts_with(cause, "no such column")) {
        lead = "; the tables are ";
        list_tables(&known, NULL);
    } else if (starts_with(cause, "no such function") ||
               starts_with(cause, "wrong number of arguments")) {
        lead = "; beside SQLite's own there are ";
        list_functions(&known);
    }
    return fail(error, "in the query: %.300s%s%s", cause, lead, text_string(&known));
}

/* Comments and semicolons may follow the statement. */
static bool is_blank(sqlite3 *connection, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    bool blank =
        sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) == SQLITE_OK && !statement;
    sqlite3_finalize(statement);
    return blank;
}

static bool compile(struct query *query, const char *sql, struct error *error)
{
    sqlite3 *connection = query->database->connection;
    const char *rest = NULL;
    if (sqlite3_prepare_v2(connection, sql, -1, &query->statement, &rest) != SQLITE_OK)
        return database_check(query->database, error) && fail_to_compile(connection, sql, error);
    if (!query->statement)
        return fail(error, "the query is empty");
    query->column_count = (size_t)sqlite3_column_count(query->statement);
    if (!sqlite3_stmt_readonly(query->statement) || !query->column_count)
        return fail(error, ONLY_READS);
    if (!is_blank(connection, rest))
        return sqlite3_errcode(connection) == SQLITE_NOMEM
                   ? fail_memory(error)
                   : fail(error, "give one statement; this follows the first: %.60s", rest);
    if (!sqlite3_bind_parameter_count(query->statement))
        return true;
    /* It would be NULL, and is most likely one of V8's ids. */
    const char *name = sqlite3_bind_parameter_name(query->statement, 1);
    name = name ? name : "?";
    return fail(error,
                "in the query: %.60s is a parameter, which has no value; as text it is '%.60s'",
                name, name);
}

bool query_open(struct query *query, struct snapshot *snapshot, const char *sql, struct work *work,
                const atomic_bool *cancelled, struct error *error)
{
    struct database *database = query->database = calloc(1, sizeof *database);
    if (!database)
        return fail_memory(error);
    if (!database_init(database, snapshot, work, cancelled, error))
        return false;
    int status = add_virtual_tables(database);
    if (status == SQLITE_OK)
        status = add_functions(database);
    if (status == SQLITE_OK)
        status = make_read_only(database->connection);
    if (status != SQLITE_OK)
        return fail(error, "cannot start SQLite: %s", sqlite3_errstr(status));
    sqlite3_progress_handler(database->connection, INSTRUCTIONS_PER_CHECK, should_stop, database);
    return compile(query, sql, error);
}

void query_close(struct query *query)
{
    sqlite3_finalize(query->statement);
    if (query->database)
        database_free(query->database);
    free(query->database);
    *query = (struct query){0};
}

bool query_next(struct query *query, bool *has_row, struct error *error)
{
    int status = sqlite3_step(query->statement);
    *has_row = status == SQLITE_ROW;
    if (!database_check(query->database, error))
        return false;
    if (status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (status == SQLITE_AUTH)
        return fail(error, ONLY_READS);
    bool of_files = status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
    return fail(error, "the query failed: %s%s", sqlite3_errmsg(query->database->connection),
                of_files ? "; it needs temporary files, which go in $TMPDIR or /var/tmp" : "");
}

const char *query_column_name(const struct query *query, size_t column)
{
    return sqlite3_column_name(query->statement, (int)column);
}

bool query_value(const struct query *query, size_t column, struct sql_value *value,
                 struct error *error)
{
    sqlite3_stmt *statement = query->statement;
    int type = sqlite3_column_type(statement, (int)column);
    *value = (struct sql_value){.type = SQL_NULL};
    if (type == SQLITE_INTEGER) {
        value->type = SQL_INTEGER;
        value->integer = sqlite3_column_int64(statement, (int)column);
    } else if (type == SQLITE_FLOAT) {
        value->type = SQL_REAL;
        value->real = sqlite3_column_double(statement, (int)column);
    } else if (type != SQLITE_NULL) {
        const uint8_t *bytes = sqlite3_column_blob(statement, (int)column);
        /* No bytes are either an empty value or a failure. */
        if (!bytes && sqlite3_errcode(query->database->connection) == SQLITE_NOMEM)
            return fail_memory(error);
        value->type = type == SQLITE_TEXT ? SQL_TEXT : SQL_BLOB;
        value->bytes = bytes ? bytes : (const uint8_t *)"";
        value->length = bytes ? (size_t)sqlite3_column_bytes(statement, (int)column) : 0;
    }
    return true;
}

const char *query_hint(const struct query *query)
{
    return query->database->hint.message[0] ? query->database->hint.message : NULL;
}

/* Runs one read-only SQL query over a snapshot. docs/sql.md describes the tables and functions.
 *
 * A query uses the snapshot's interpreter, so a snapshot runs one at a time. */
#pragma once

#include "snapshot/snapshot.h"

enum sql_type { SQL_NULL, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_BLOB };

struct sql_value {
    enum sql_type type;
    int64_t integer;
    double real;          /* may be infinite, but is never NaN */
    const uint8_t *bytes; /* a query can make text that is not UTF-8, or has NUL in it */
    size_t length;
};

struct database;
struct sqlite3_stmt;

struct query {
    struct database *database;
    struct sqlite3_stmt *statement;
    size_t column_count;
};

/* `query` starts zeroed, and must be closed even after a failure. Any thread may set `*cancelled`
 * to make the query fail soon; the pointer may be NULL. */
bool query_open(struct query *query, struct snapshot *snapshot, const char *sql, struct work *work,
                const atomic_bool *cancelled, struct error *error);
void query_close(struct query *query);

/* Moves to the next row. Not to be called again after a failure or the last row. */
bool query_next(struct query *query, bool *has_row, struct error *error);

/* Names need be neither distinct nor UTF-8. NULL if memory ran out. */
const char *query_column_name(const struct query *query, size_t column);

/* The value's bytes last until the next row. */
bool query_value(const struct query *query, size_t column, struct sql_value *value,
                 struct error *error);

/* Names something in the query that is valid but can match nothing; NULL if nothing is known. */
const char *query_hint(const struct query *query);

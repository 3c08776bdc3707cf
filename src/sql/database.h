/* What the tables and functions of one query share. Each index is built when the query first
 * needs it.
 *
 * As with an inspector, the first failure is kept, and the query stops before it gives another
 * row. So code that cannot pass a failure on may record it and give NULL. */
#pragma once

#include "analysis/class_totals.h"
#include "snapshot/snapshot.h"
#include "sql/ids.h"
#include "sql/object_order.h"
#include "sql/positions.h"
#include "sql/references.h"

#include <sqlite3.h>

#define MOST_COLUMNS 10

/* The rows of a small table; see listing.h. */
struct listing {
    bool listed;
    u64_array rows;
    u64_array by_hash[MOST_COLUMNS]; /* sorted pair_key(hash of the column's text, index in rows) */
};

struct database {
    sqlite3 *connection;
    struct snapshot *snapshot;
    const struct heap *heap;
    struct work *work;
    const atomic_bool *cancelled;

    /* Scans go through the file in order. With an inspector of their own, the jumps that functions
     * make do not cost them their window. */
    struct inspector scanner;
    struct ids ids;
    struct positions positions;
    struct wide_nodes wide_nodes;
    struct object_order by_class;
    unsigned class_scans;
    group_totals class_totals; /* by type, plus one */
    struct listing classes;
    struct listing roots;
    struct listing frames;
    struct listing garbage;
    struct text scratch;

    bool failed;
    struct error error;
    struct error hint; /* an empty message if there is none */
};

/* Returns `succeeded`, whose failure has left its message in the database's error. */
static inline bool database_record(struct database *database, bool succeeded)
{
    database->failed |= !succeeded;
    return succeeded;
}

static inline struct inspector *database_inspector(struct database *database)
{
    return &database->snapshot->interpreter.inspector;
}

/* Whether the node is a row of `objects`: one of those that `summary` counts as reachable. */
HOT_INLINE bool database_lists(const struct database *database, uint32_t node)
{
    const struct heap *heap = database->heap;
    return heap->shapes.at[heap_shape_of(heap, node)].count &&
           strength_of(&database->snapshot->tree.strength, node) != UNREACHABLE;
}

/* `database` starts zeroed, and must be freed even after a failure. */
bool database_init(struct database *database, struct snapshot *snapshot, struct work *work,
                   const atomic_bool *cancelled, struct error *error);
void database_free(struct database *database);

/* Fails if the query was cancelled, or anything went wrong beneath SQLite. */
bool database_check(const struct database *database, struct error *error);

/* Appends the types of that name. A failure leaves its message in the database. */
bool find_classes_named(struct database *database, const char *name, u64_array *types);

/* Returns SQLite's status. */
int add_functions(struct database *database);

/* Appends how each is called, for a message. */
void list_functions(struct text *text);

/* An id or a class that does not exist is no error in SQL: it matches nothing. So the first one
 * that a query names leaves a hint in the database. A value that does exist leaves none. */
void hint_at_id(struct database *database, sqlite3_value *value);
void hint_at_class(struct database *database, sqlite3_value *value);

/* For a connection whose tables are in place. Returns SQLite's status. A statement that is refused
 * then fails to compile with SQLITE_AUTH, or else is not `sqlite3_stmt_readonly`. */
int make_read_only(sqlite3 *connection);

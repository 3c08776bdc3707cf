#include "sql/database.h"

bool database_init(struct database *database, struct snapshot *snapshot, struct work *work,
                   const atomic_bool *cancelled, struct error *error)
{
    database->snapshot = snapshot;
    database->heap = &snapshot->heap;
    database->work = work;
    database->cancelled = cancelled;
    inspector_init(&database->scanner, &snapshot->heap);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(":memory:", &database->connection, flags, NULL);
    return status == SQLITE_OK ? ids_init(&database->ids, &snapshot->heap, error)
                               : fail(error, "cannot start SQLite: %s", sqlite3_errstr(status));
}

static void listing_free(struct listing *listing)
{
    array_free(&listing->rows);
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        array_free(&listing->by_hash[i]);
}

void database_free(struct database *database)
{
    sqlite3_close(database->connection);
    inspector_free(&database->scanner);
    ids_free(&database->ids);
    positions_free(&database->positions);
    wide_nodes_free(&database->wide_nodes);
    object_order_free(&database->by_class);
    array_free(&database->class_totals);
    listing_free(&database->classes);
    listing_free(&database->roots);
    listing_free(&database->frames);
    listing_free(&database->garbage);
    text_free(&database->scratch);
}

bool database_check(const struct database *database, struct error *error)
{
    if (database->cancelled && atomic_load_explicit(database->cancelled, memory_order_relaxed))
        return fail_as(error, ERROR_CANCELLED, "the query was cancelled");
    if (database->failed)
        *error = database->error;
    return !database->failed && inspector_check(&database->scanner, error) &&
           inspector_check(&database->snapshot->interpreter.inspector, error);
}

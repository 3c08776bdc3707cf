/* Keeps a query from doing anything but read the heap.
 *
 * SQLite may still sort in temporary files. It creates them for the user alone, and unlinks them
 * before it writes to them. */
#pragma once

#include <sqlite3.h>

/* For a connection whose tables are in place. Returns SQLite's status. A statement that is refused
 * then fails to compile with SQLITE_AUTH, or else is not `sqlite3_stmt_readonly`. */
int make_read_only(sqlite3 *connection);

/* An id or a class that does not exist is no error in SQL: it matches nothing. So the first one
 * that a query names leaves a hint in the database. A value that does exist leaves none. */
#pragma once

#include "sql/database.h"

void hint_at_id(struct database *database, sqlite3_value *value);
void hint_at_class(struct database *database, sqlite3_value *value);

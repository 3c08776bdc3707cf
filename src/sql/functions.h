/* The SQL functions that look inside objects. */
#pragma once

#include "sql/database.h"

/* Returns SQLite's status. */
int add_functions(struct database *database);

/* Appends how each is called, for a message. */
void list_functions(struct text *text);

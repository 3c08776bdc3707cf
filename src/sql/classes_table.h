#pragma once

#include "sql/database.h"

/* Appends the types of that name. A failure leaves its message in the database. */
bool find_classes_named(struct database *database, const char *name, u64_array *types);

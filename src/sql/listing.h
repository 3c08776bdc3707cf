/* The common part of the tables that are small beside the heap. Such a table lists its rows, as
 * numbers that mean something to it, and any of its text columns can then be looked up. */
#pragma once

#include "sql/virtual_table.h"

struct listing_scan {
    struct scan scan;
    const u64_array *rows; /* all the listing's, or `found` */
    u64_array found;
    size_t next;
};

typedef bool row_lister(const struct database *database, u64_array *rows, struct error *error);

void listing_plan(const struct virtual_table *table, struct database *database,
                  sqlite3_index_info *info);
bool listing_start(struct scan *scan, struct listing *listing, row_lister *list, int plan,
                   sqlite3_value **keys);
bool listing_advance(struct scan *scan);
void listing_release(struct scan *scan);

/* Appends the rows that have this text in the column. Moves the scan, to read them. */
bool listing_find(struct scan *scan, struct listing *listing, row_lister *list, int column,
                  const char *text, u64_array *found);

#define LISTING_TABLE(table_name, column_list, start_scan, read_column) \
    {.name = (table_name),                                              \
     .columns = (column_list),                                          \
     .column_count = COUNT_OF(column_list),                             \
     .scan_size = sizeof(struct listing_scan),                          \
     .plan = listing_plan,                                              \
     .start = (start_scan),                                             \
     .advance = listing_advance,                                        \
     .read = (read_column),                                             \
     .release = listing_release};                                       \
    _Static_assert(COUNT_OF(column_list) <= MOST_COLUMNS, "a listing indexes each column")

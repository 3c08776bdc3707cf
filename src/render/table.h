/* A list of JSON objects as an aligned table or as CSV. A row may have a list of `children`, which
 * makes the table a tree, and a count of rows that were `omitted` from them. */
#pragma once

#include "render/members.h"
#include "render/page.h"

enum cell {
    CELL_TEXT,
    CELL_ID,
    CELL_COUNT,
    CELL_SIZE,
    CELL_DURATION,
    CELL_SHARE,
    CELL_COUNT_CHANGE,
    CELL_SIZE_CHANGE
};

/* A column is left out if no row has its key. */
struct table_column {
    const char *key;
    const char *title; /* NULL if it is only in CSV */
    enum cell cell;
    /* For text: says it in the column's place, from the whole row. */
    void (*compose)(const json_t *row, struct text *text);
};

struct table {
    const char *rows_key;
    const struct table_column *columns;
    size_t column_count;
};

#define MAX_TABLE_COLUMNS 16

/* Both take the object that holds the rows. Trees must not be more than a few hundred deep. */
void table_print(struct page *page, const struct table *table, const json_t *holder);
bool table_write_csv(FILE *out, const struct table *table, const json_t *holder);

/* One cell: escaped, quoted if need be, and never a formula. */
void text_add_csv_cell(struct text *text, const char *string, bool always_quoted);
void write_csv_text(FILE *out, const char *string, struct text *scratch);

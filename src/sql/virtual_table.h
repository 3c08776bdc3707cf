/* How a table is shown to SQLite. A new table is one file and one row in virtual_table.c.
 *
 * No plan asks SQLite to omit a condition. It tests every row that a look-up gives, so a look-up
 * may give too many, but never too few, and never one row for two different keys of an IN. */
#pragma once

#include "sql/database.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_CLASS,
    COLUMN_ID,
    COLUMN_INTEGER,
    COLUMN_ANY,      /* an id or a number */
    COLUMN_ARGUMENT, /* hidden: the table is called as a function of it */
};

struct sql_column {
    const char *name;
    enum column_type type;
};

struct datum {
    enum { DATUM_NULL, DATUM_INTEGER, DATUM_REAL, DATUM_LASTING_TEXT, DATUM_PASSING_TEXT } type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

#define NULL_DATUM ((struct datum){.type = DATUM_NULL})

/* The start of each table's own cursor. */
struct scan {
    sqlite3_vtab_cursor base;
    const struct virtual_table *table;
    struct database *database;
    uint64_t row; /* the same under every plan: SQLite merges the branches of an OR by it */
    bool ended;
};

struct virtual_table {
    const char *name;
    const struct sql_column *columns;
    int column_count;
    size_t scan_size;

    void (*plan)(const struct virtual_table *table, struct database *database,
                 sqlite3_index_info *info);
    /* Leaves the scan before its first row. `plan` and `detail` are idxNum and idxStr. A scan may
     * be started many times. Failures leave their message in the database. */
    bool (*start)(struct scan *scan, int plan, const char *detail, sqlite3_value **keys);
    bool (*advance)(struct scan *scan);
    struct datum (*read)(struct scan *scan, int column);
    void (*release)(struct scan *scan); /* may be NULL */
};

extern const struct virtual_table OBJECTS_TABLE;
extern const struct virtual_table REFS_TABLE;
extern const struct virtual_table CLASSES_TABLE;
extern const struct virtual_table ROOTS_TABLE;
extern const struct virtual_table FRAMES_TABLE;
extern const struct virtual_table GARBAGE_TABLE;
extern const struct virtual_table ENTRIES_TABLE;
extern const struct virtual_table *const VIRTUAL_TABLES[]; /* ends with NULL */

/* Returns SQLite's status. */
int add_virtual_tables(struct database *database);

static inline struct datum integer_datum(uint64_t number)
{
    return (struct datum){DATUM_INTEGER, .integer = (int64_t)number};
}

/* For text that outlives the query. Here and below, no text is NULL. */
static inline struct datum name_datum(const char *text)
{
    return (struct datum){text ? DATUM_LASTING_TEXT : DATUM_NULL, .text = text};
}

static inline struct datum text_datum(const char *text)
{
    return (struct datum){text ? DATUM_PASSING_TEXT : DATUM_NULL, .text = text};
}

struct datum id_datum(struct database *database, uint32_t node);
struct datum retained_datum(struct database *database, uint32_t position);
void return_datum(sqlite3_context *context, struct datum datum);

/* For planning. */

#define NO_CONDITION (-1)

/* A usable condition on the column that compares bytes, not by some other collation. */
int find_condition(sqlite3_index_info *info, int column, unsigned char test);

/* The condition's other side if it is a literal, and otherwise NULL. */
sqlite3_value *literal_of(sqlite3_index_info *info, int condition);

/* Whether the order that is asked for need only bring equal values together. */
bool only_groups(sqlite3_index_info *info);

/* `name` is static, and shows in EXPLAIN QUERY PLAN. The condition's value becomes the first key.
 */
void choose_plan(sqlite3_index_info *info, int plan, const char *name, int condition, double rows,
                 double cost);

/* For keys and arguments. */

/* NULL unless the value is text with no NUL in it, as all ids and names are. */
const char *plain_text_of(struct database *database, sqlite3_value *value);

/* NONE unless the value is a node's id. */
uint32_t node_named_by(struct database *database, sqlite3_value *value);

/* Whether the value may equal a name that is not its text: 1 equals '1.0' if it comes from a
 * numeric column. A look-up has to give every row then. */
bool is_number(sqlite3_value *value);

#include "sql/listing.h"

#include "base/radix_sort.h"

#include <string.h>

/* A plan is the column to look up, plus one. */
#define ALL_ROWS 0

#define ASSUMED_ROWS 2000
#define ASSUMED_ID_MATCHES 1
#define ASSUMED_TEXT_MATCHES 10
#define LOOK_UP_COST 4

void listing_plan(const struct virtual_table *table, struct database *database,
                  sqlite3_index_info *info)
{
    (void)database;
    int best = NO_CONDITION;
    int best_column = 0;
    double fewest = ASSUMED_ROWS;
    for (int column = 0; column < table->column_count; column++) {
        enum column_type type = table->columns[column].type;
        int condition = find_condition(info, column, SQLITE_INDEX_CONSTRAINT_EQ);
        double rows = type == COLUMN_ID ? ASSUMED_ID_MATCHES : ASSUMED_TEXT_MATCHES;
        if (type != COLUMN_INTEGER && condition != NO_CONDITION && rows < fewest) {
            best = condition;
            best_column = column;
            fewest = rows;
        }
    }
    if (best == NO_CONDITION)
        choose_plan(info, ALL_ROWS, "all", NO_CONDITION, fewest, fewest);
    else
        choose_plan(info, best_column + 1, table->columns[best_column].name, best, fewest,
                    LOOK_UP_COST + fewest);
}

static uint32_t short_hash(const char *text)
{
    return (uint32_t)hash_string(text);
}

static const char *text_at(struct scan *scan, uint64_t row, int column)
{
    scan->row = row;
    struct datum datum = scan->table->read(scan, column);
    return datum.type == DATUM_NULL ? NULL : datum.text;
}

/* Rows without a value go in too, so that a built index is never empty while there are rows. */
static bool index_column(struct scan *scan, struct listing *listing, int column)
{
    u64_array *index = &listing->by_hash[column];
    if (!array_resize(index, listing->rows.count, &scan->database->error))
        return false;
    for (uint32_t i = 0; i < index->count; i++) {
        const char *text = text_at(scan, listing->rows.at[i], column);
        index->at[i] = pair_key(text ? short_hash(text) : NONE, i);
    }
    array_sort(index, compare_u64);
    return true;
}

static bool list_once(struct database *database, struct listing *listing, row_lister *list)
{
    listing->listed = listing->listed || list(database, &listing->rows, &database->error);
    return listing->listed;
}

bool listing_find(struct scan *scan, struct listing *listing, row_lister *list, int column,
                  const char *text, u64_array *found)
{
    const u64_array *index = &listing->by_hash[column];
    if (!list_once(scan->database, listing, list) ||
        (!index->count && !index_column(scan, listing, column)))
        return false;
    uint32_t hash = short_hash(text);
    for (size_t i = first_with_high_half(index, 0, index->count, hash);
         i < index->count && index->at[i] >> 32 == hash; i++) {
        uint64_t row = listing->rows.at[(uint32_t)index->at[i]];
        const char *own = text_at(scan, row, column);
        if (own && strcmp(own, text) == 0 && !array_push(found, &scan->database->error, row))
            return false;
    }
    return true;
}

bool listing_start(struct scan *scan, struct listing *listing, row_lister *list, int plan,
                   sqlite3_value **keys)
{
    struct listing_scan *walk = (struct listing_scan *)scan;
    walk->next = walk->found.count = 0;
    if (plan == ALL_ROWS ||
        (scan->table->columns[plan - 1].type != COLUMN_ID && is_number(keys[0]))) {
        walk->rows = &listing->rows;
        return list_once(scan->database, listing, list);
    }
    const char *key = plain_text_of(scan->database, keys[0]);
    walk->rows = &walk->found;
    return !key || listing_find(scan, listing, list, plan - 1, key, &walk->found);
}

bool listing_advance(struct scan *scan)
{
    struct listing_scan *walk = (struct listing_scan *)scan;
    scan->ended = walk->next == walk->rows->count;
    if (!scan->ended)
        scan->row = walk->rows->at[walk->next++];
    return true;
}

void listing_release(struct scan *scan)
{
    array_free(&((struct listing_scan *)scan)->found);
}

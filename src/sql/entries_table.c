/* The table-valued function `entries(id)`: a collection's entries, or an array's elements. */
#include "languages/any_entries.h"
#include "sql/virtual_table.h"

#define FIRST_STRETCH 64 /* entries; each is four times the last, since a walk may start over */
#define TYPICAL_ENTRIES 20
#define LONGEST_KEY 1000000
#define HIDDEN "(hidden)"

enum entries_column {
    ENTRY_POSITION,
    ENTRY_KEY,
    ENTRY_VALUE,
    ENTRY_KEY_TEXT,
    ENTRY_RETAINED,
    ENTRY_OF
};
enum entries_plan { WITHOUT_ID, BY_ID };

struct entries_scan {
    struct scan scan;
    uint32_t node;
    struct entries entries;
    size_t next;
    struct text argument;
    struct text text;
};

static void release(struct scan *scan)
{
    struct entries_scan *own = (struct entries_scan *)scan;
    entries_free(&own->entries);
    text_free(&own->argument);
    text_free(&own->text);
}

static void plan_entries(const struct virtual_table *table, struct database *database,
                         sqlite3_index_info *info)
{
    (void)table, (void)database;
    int id = find_condition(info, ENTRY_OF, SQLITE_INDEX_CONSTRAINT_EQ);
    if (id == NO_CONDITION)
        choose_plan(info, WITHOUT_ID, "with no id", id, 1e18, 1e50);
    else
        choose_plan(info, BY_ID, "by id", id, TYPICAL_ENTRIES, TYPICAL_ENTRIES);
}

static bool read_stretch(struct entries_scan *own, uint64_t from, uint64_t most)
{
    struct database *database = own->scan.database;
    entries_free(&own->entries);
    own->entries = (struct entries){from, most, .bookmarks = database->snapshot->bookmarks};
    own->next = 0;
    list_any_entries(&database->snapshot->interpreter, own->node, &own->entries);
    return !own->entries.failed || fail_memory(&database->error);
}

static bool start(struct scan *scan, int plan, const char *detail, sqlite3_value **keys)
{
    (void)detail;
    struct entries_scan *own = (struct entries_scan *)scan;
    if (plan == WITHOUT_ID)
        return fail(&scan->database->error,
                    "entries needs a collection's id, as in entries('0x7f3a10')");
    const char *argument = plain_text_of(scan->database, keys[0]);
    text_clear(&own->argument);
    text_add(&own->argument, argument ? argument : "");
    own->node = node_named_by(scan->database, keys[0]);
    if (own->node == NONE)
        hint_at_id(scan->database, keys[0]);
    return text_check(&own->argument, &scan->database->error) &&
           read_stretch(own, 0, FIRST_STRETCH);
}

static bool advance(struct scan *scan)
{
    struct entries_scan *own = (struct entries_scan *)scan;
    const struct entries *entries = &own->entries;
    if (own->next == entries->list.count && entries->more &&
        !read_stretch(own, entries->list.at[own->next - 1].index + 1, 4 * entries->most))
        return false;
    scan->ended = own->next == entries->list.count;
    if (!scan->ended)
        scan->row = pair_key(own->node, (uint32_t)entries->list.at[own->next++].index);
    return true;
}

static struct datum value_datum(struct database *database, struct field field)
{
    if (field.type == VALUE_REFERENCE)
        return field.target < UNRECORDED ? id_datum(database, field.target) : NULL_DATUM;
    if (database->snapshot->interpreter.hides_text)
        return text_datum(HIDDEN);
    return field.type->kind == VALUE_REAL ? (struct datum){DATUM_REAL, .real = field_real(&field)}
                                          : integer_datum((uint64_t)field.value);
}

static struct datum key_text_datum(struct entries_scan *own, const struct entry *entry)
{
    struct database *database = own->scan.database;
    if (database->snapshot->interpreter.hides_text)
        return text_datum(HIDDEN);
    text_clear(&own->text);
    bool has_text = add_key_text(&database->snapshot->interpreter, entry, LONGEST_KEY,
                                 &own->text) != KEY_WITHOUT_TEXT;
    database_record(database, text_check(&own->text, &database->error));
    return text_datum(has_text ? text_string(&own->text) : NULL);
}

static struct datum read_column(struct scan *scan, int column)
{
    struct entries_scan *own = (struct entries_scan *)scan;
    struct database *database = scan->database;
    const struct entry *entry = &own->entries.list.at[own->next - 1];
    switch ((enum entries_column)column) {
    case ENTRY_POSITION:
        return integer_datum(entry->index);
    case ENTRY_KEY:
        return own->entries.is_map ? value_datum(database, entry_key(entry)) : NULL_DATUM;
    case ENTRY_VALUE:
        return value_datum(database, entry_value(entry));
    case ENTRY_KEY_TEXT:
        return own->entries.is_map ? key_text_datum(own, entry) : NULL_DATUM;
    case ENTRY_RETAINED:
        return entry->value < UNRECORDED
                   ? retained_datum(database, position_of_node(database, entry->value))
                   : NULL_DATUM;
    case ENTRY_OF:
        return text_datum(text_string(&own->argument));
    }
    return NULL_DATUM;
}

static const struct sql_column COLUMNS[] = {
    [ENTRY_POSITION] = {"position", COLUMN_INTEGER},
    [ENTRY_KEY] = {"key", COLUMN_ANY},
    [ENTRY_VALUE] = {"value", COLUMN_ANY},
    [ENTRY_KEY_TEXT] = {"key_text", COLUMN_TEXT},
    [ENTRY_RETAINED] = {"value_retained", COLUMN_INTEGER},
    [ENTRY_OF] = {"collection", COLUMN_ARGUMENT},
};

const struct virtual_table ENTRIES_TABLE = {
    .name = "entries",
    .columns = COLUMNS,
    .column_count = COUNT_OF(COLUMNS),
    .scan_size = sizeof(struct entries_scan),
    .plan = plan_entries,
    .start = start,
    .advance = advance,
    .read = read_column,
    .release = release,
};

/* An id or a class that does not exist is no error in SQL: it matches nothing. So the first one
 * that a query names leaves a hint in the database. A value that does exist leaves none. */
#include "sql/database.h"

#include "analysis/near_matches.h"
#include "sql/virtual_table.h"

#include <stdio.h>

/* Any other number is more likely a field's value, in a chain of calls. */
static void hint_at_quotes(struct database *database, uint64_t number)
{
    struct node_id id;
    uint32_t node = NONE;
    snprintf(id.text, sizeof id.text, "%s", ids_write_number(&database->ids, number));
    database_record(database, ids_find(&database->ids, database_inspector(database), id.text, &node,
                                       &database->error));
    if (node != NONE)
        error_set(&database->hint, ERROR_USAGE,
                  "An id is text, and no number equals one: write '%s'.", id.text);
}

void hint_at_id(struct database *database, sqlite3_value *value)
{
    if (database->hint.message[0])
        return;
    if (sqlite3_value_type(value) == SQLITE_INTEGER)
        hint_at_quotes(database, (uint64_t)sqlite3_value_int64(value));
    const char *id = plain_text_of(database, value);
    if (!id || node_named_by(database, value) != NONE)
        return;
    SCOPED_TEXT struct text advice = {0};
    uint32_t node = NONE;
    if (!heap_parse_id(database->heap, id, &node))
        text_add(&advice, "; write ids just as Holdfast prints them");
    else if (node != NONE)
        text_printf(&advice, "; write '%s'", inspect_id(database_inspector(database), node).text);
    else
        suggest_ids(database_inspector(database), id, &advice);
    error_set(&database->hint, ERROR_USAGE, "No object has the id '%.60s'%s.", id,
              text_string(&advice));
}

void hint_at_class(struct database *database, sqlite3_value *value)
{
    const char *name = plain_text_of(database, value);
    if (!name || database->hint.message[0] || heap_type_named(database->heap, name) != NONE)
        return;
    SCOPED_TEXT struct text near = {0};
    suggest_classes(&database->snapshot->interpreter, name, &near);
    error_set(&database->hint, ERROR_USAGE, "No class is named '%.200s'%s.", name,
              near.chars.count ? text_string(&near) : "; the table classes has their full names");
}

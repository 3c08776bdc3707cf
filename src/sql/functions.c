/* The SQL functions that look inside objects. */

#include "analysis/near_matches.h"
#include "base/quantity.h"
#include "heap/elements.h"
#include "languages/any_entries.h"
#include "sql/database.h"
#include "sql/virtual_table.h"

#include <string.h>

/* At four bytes a character, this stays within the longest text that SQLite takes. */
#define LONGEST_TEXT 200000000

typedef void sql_function(struct database *database, sqlite3_context *context, int count,
                          sqlite3_value **arguments);

/* A class's name stands for its class object. */
static bool find_class_object(struct database *database, const char *name, uint32_t *node)
{
    SCOPED_ARRAY u64_array types = {0};
    if (!find_classes_named(database, name, &types))
        return false;
    if (!types.count) {
        SCOPED_TEXT struct text near = {0};
        suggest_classes(&database->snapshot->interpreter, name, &near);
        return fail(&database->error, "'%.200s' is neither an id nor a class's full name%s", name,
                    text_string(&near));
    }
    *node = database->heap->types.at[types.at[0]].node;
    return types.count == 1 ||
           fail(&database->error, "%zu classes are named %.200s; give an id from classes",
                types.count, name);
}

/* NONE for anything but an object, so that calls can be chained through fields of any type. */
static uint32_t object_argument(struct database *database, sqlite3_value *value)
{
    const char *text = plain_text_of(database, value);
    uint32_t node = node_named_by(database, value);
    if (node == NONE && text && !ids_resembles(&database->ids, text))
        database_record(database, find_class_object(database, text, &node));
    else if (node == NONE)
        hint_at_id(database, value);
    return node;
}

static bool may_give_data(struct database *database)
{
    return database_record(database, !database->snapshot->interpreter.hides_text ||
                                         fail_usage(&database->error,
                                                    "the program's text and numbers are hidden "
                                                    "here, so a query cannot read them"));
}

static void return_primitive(struct database *database, sqlite3_context *context,
                             const struct field *field)
{
    if (!may_give_data(database))
        return;
    if (value_is(field->type, VALUE_REAL))
        sqlite3_result_double(context, field_real(field));
    else
        sqlite3_result_int64(context, field->value);
}

struct field_search {
    const struct interpreter *interpreter;
    const char *name;
    struct field result;
    bool found;
};

/* The program's own names hide the runtime's, and a subclass's hide a superclass's. */
static bool match_field(void *context, const struct field *field)
{
    struct field_search *search = context;
    if (!field->name || field->name == UNNAMED_FIELD || strcmp(field->name, search->name) != 0 ||
        hides_name(search->interpreter, field))
        return true;
    if (!search->found || field->kind != FIELD_RUNTIME)
        search->result = *field;
    search->found = true;
    return field->kind == FIELD_RUNTIME;
}

static void return_named(struct database *database, sqlite3_context *context, uint32_t node,
                         const char *name)
{
    struct inspector *inspector = database_inspector(database);
    struct array_info array;
    if (strcmp(name, "length") == 0 && inspect_array(inspector, node, &array)) {
        return_datum(context, integer_datum(array.length));
        return;
    }
    struct field_search search = {&database->snapshot->interpreter, .name = name};
    inspect_fields(inspector, node, match_field, &search);
    const struct field *field = &search.result;
    struct reference reference = {.id = (uint64_t)field->value, .target = field->target};
    if (search.found && field->type != VALUE_REFERENCE)
        return_primitive(database, context, field);
    else if (search.found && field->target != NONE)
        return_datum(context, text_datum(reference_target_id(database, &reference)));
}

static void return_element(struct database *database, sqlite3_context *context, uint32_t node,
                           uint32_t index)
{
    struct inspector *inspector = database_inspector(database);
    struct array_info array;
    struct reference reference;
    if (!inspect_array(inspector, node, &array) || array.type == VALUE_REFERENCE) {
        if (database_record(database, references_element(database, node, index, &reference)))
            return_datum(context, text_datum(reference_target_id(database, &reference)));
        return;
    }
    struct field element;
    if (inspect_element(inspector, &array, index, &element))
        return_primitive(database, context, &element);
}

static void field_function(struct database *database, sqlite3_context *context, int count,
                           sqlite3_value **arguments)
{
    (void)count;
    uint32_t node = object_argument(database, arguments[0]);
    const char *name = plain_text_of(database, arguments[1]);
    if (node != NONE && name)
        return_named(database, context, node, name);
    else if (node != NONE && sqlite3_value_type(arguments[1]) == SQLITE_INTEGER &&
             (uint64_t)sqlite3_value_int64(arguments[1]) < NONE)
        return_element(database, context, node, (uint32_t)sqlite3_value_int64(arguments[1]));
}

static void return_scratch(struct database *database, sqlite3_context *context)
{
    if (database_record(database, text_check(&database->scratch, &database->error)))
        return_datum(context, text_datum(text_string(&database->scratch)));
}

static void text_function(struct database *database, sqlite3_context *context, int count,
                          sqlite3_value **arguments)
{
    uint32_t node = object_argument(database, arguments[0]);
    int64_t most = count > 1 ? sqlite3_value_int64(arguments[1]) : LONGEST_TEXT;
    text_clear(&database->scratch);
    if (may_give_data(database) &&
        database->snapshot->interpreter.language->add_text(database_inspector(database), node,
                                                           (size_t)MIN(MAX(most, 0), LONGEST_TEXT),
                                                           &database->scratch) != NO_TEXT)
        return_scratch(database, context);
}

static void label_function(struct database *database, sqlite3_context *context, int count,
                           sqlite3_value **arguments)
{
    (void)count;
    struct interpreter *interpreter = &database->snapshot->interpreter;
    uint32_t node = object_argument(database, arguments[0]);
    if (node == NONE)
        return;
    text_clear(&database->scratch);
    interpreter->language->add_label(interpreter, node, &database->scratch);
    if (!database->scratch.chars.count)
        text_add(&database->scratch, heap_class_name(database->heap, node));
    return_scratch(database, context);
}

static void size_function(struct database *database, sqlite3_context *context, int count,
                          sqlite3_value **arguments)
{
    (void)count;
    uint64_t entries = 0;
    if (count_any_entries(&database->snapshot->interpreter, object_argument(database, arguments[0]),
                          &entries))
        return_datum(context, integer_datum(entries));
}

static void readable_size_function(struct database *database, sqlite3_context *context, int count,
                                   sqlite3_value **arguments)
{
    (void)count;
    if (!is_number(arguments[0]))
        return;
    int64_t bytes = sqlite3_value_int64(arguments[0]);
    text_clear(&database->scratch);
    text_printf(&database->scratch, "%s%s", bytes < 0 ? "-" : "",
                readable_size(bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes).text);
    return_scratch(database, context);
}

/* A function that sets no result gives NULL. */
#define SQL_FUNCTION(wrapper, function)                                                 \
    static void wrapper(sqlite3_context *context, int count, sqlite3_value **arguments) \
    {                                                                                   \
        call(function, context, count, arguments);                                      \
    }

static void call(sql_function *function, sqlite3_context *context, int count,
                 sqlite3_value **arguments)
{
    struct database *database = sqlite3_user_data(context);
    sqlite3_result_null(context);
    function(database, context, count, arguments);
    if (!database_record(database, database_check(database, &database->error)))
        sqlite3_result_error(context, database->error.message, -1);
}

SQL_FUNCTION(call_field, field_function)
SQL_FUNCTION(call_text, text_function)
SQL_FUNCTION(call_label, label_function)
SQL_FUNCTION(call_size, size_function)
SQL_FUNCTION(call_readable_size, readable_size_function)

static const struct {
    const char *name;
    const char *parameters;
    int count;
    void (*call)(sqlite3_context *context, int count, sqlite3_value **arguments);
} FUNCTIONS[] = {
    {"field", "id, name or index", 2, call_field},
    {"text", "id", 1, call_text},
    {"text", "id, most", 2, call_text},
    {"label", "id", 1, call_label},
    {"size", "id", 1, call_size},
    {"readable_size", "bytes", 1, call_readable_size},
};

int add_functions(struct database *database)
{
    int status = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS) && status == SQLITE_OK; i++)
        status = sqlite3_create_function(database->connection, FUNCTIONS[i].name,
                                         FUNCTIONS[i].count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                         database, FUNCTIONS[i].call, NULL, NULL);
    return status;
}

void list_functions(struct text *text)
{
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        text_printf(text, "%s%s(%s)", i ? ", " : "", FUNCTIONS[i].name, FUNCTIONS[i].parameters);
}

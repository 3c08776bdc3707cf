#include "base/quantity.h"
#include "base/unicode.h"
#include "render/grid.h"
#include "sql/query.h"
#include "views/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So many rows are found before any is written, and an error among them leaves no output. The rest
 * are written as they are found, a few at a time. */
#define EARLY_BYTES (8 * MIB)
#define LATE_BYTES (64 * KIB)
#define ROW_BYTES 200
#define CELL_BYTES 150

struct tabulation {
    struct late_rows late;
    struct answer *answer;
    struct query query;
    json_t *columns;
    struct text scratch;
};

static void tabulation_free(struct late_rows *late)
{
    struct tabulation *table = (struct tabulation *)late;
    query_close(&table->query);
    text_free(&table->scratch);
    free(table);
}

static bool read_column_name(struct tabulation *table, size_t column, struct text *name)
{
    const char *given = query_column_name(&table->query, column);
    if (!given)
        return fail_memory(table->answer->error);
    text_clear(name);
    text_add_modified_utf8(name, (const uint8_t *)given, strlen(given));
    return text_check(name, table->answer->error);
}

/* Rows are keyed by name, so a second `id` becomes `id_2`, or the first such name that is free. */
static bool name_columns(struct tabulation *table)
{
    struct answer *answer = table->answer;
    SCOPED_TEXT struct text name = {0};
    json_auto_t *owners = json_object(); /* the column that has each name */
    for (size_t i = table->query.column_count; i-- > 0;)
        if (!read_column_name(table, i, &name) ||
            !answer_set(answer, owners, text_string(&name), json_integer((json_int_t)i)))
            return false;
    for (size_t i = 0; i < table->query.column_count; i++) {
        if (!read_column_name(table, i, &name))
            return false;
        const char *key = text_string(&name);
        for (unsigned copy = 2; json_object_get(owners, key) && number_at(owners, key) != i;
             copy++) {
            text_clear(&table->scratch);
            text_printf(&table->scratch, "%s_%u", text_string(&name), copy);
            if (!text_check(&table->scratch, answer->error))
                return false;
            key = text_string(&table->scratch);
        }
        if (!answer_set(answer, owners, key, json_integer((json_int_t)i)) ||
            !answer_add_row(answer, table->columns, json_string(key)))
            return false;
    }
    return true;
}

/* What JSON has no form for becomes a string. NULL if memory ran out. */
static json_t *to_json(const struct sql_value *value, struct text *scratch)
{
    static const char DIGITS[] = "0123456789abcdef";
    text_clear(scratch);
    switch (value->type) {
    case SQL_NULL:
        return json_null();
    case SQL_INTEGER:
        return json_integer(value->integer);
    case SQL_REAL:
        return isfinite(value->real) ? json_real(value->real)
                                     : json_string(value->real < 0 ? "-Infinity" : "Infinity");
    case SQL_TEXT:
        text_add_modified_utf8(scratch, value->bytes, value->length);
        break;
    case SQL_BLOB:
        text_add(scratch, "x'");
        for (size_t i = 0; i < value->length; i++)
            text_add_bytes(scratch,
                           (char[]){DIGITS[value->bytes[i] / 16], DIGITS[value->bytes[i] % 16]}, 2);
        text_add(scratch, "'");
        break;
    }
    return scratch->failed ? NULL : json_string(text_string(scratch));
}

/* Adds to `*bytes` about what the row takes. */
static bool add_row(struct tabulation *table, json_t *rows, uint64_t *bytes)
{
    struct answer *answer = table->answer;
    json_t *row = answer_new_row(answer, rows);
    for (size_t i = 0; row && i < table->query.column_count; i++) {
        struct sql_value value;
        if (!query_value(&table->query, i, &value, answer->error) ||
            !answer_set(answer, row, json_string_value(json_array_get(table->columns, i)),
                        to_json(&value, &table->scratch)))
            return false;
        *bytes += CELL_BYTES + table->scratch.chars.count;
    }
    *bytes += ROW_BYTES;
    return row;
}

static bool add_ending(struct tabulation *table, bool has_more)
{
    struct answer *answer = table->answer;
    const char *hint = query_hint(&table->query);
    text_clear(&table->scratch);
    if (hint)
        text_add_modified_utf8(&table->scratch, (const uint8_t *)hint, strlen(hint));
    return answer_set(answer, answer->result, "more_rows", json_boolean(has_more)) &&
           answer_set_text(answer, answer->result, "hint", &table->scratch);
}

/* From the row whose number is the mark. To count the rows that are left out could take any time,
 * so only the first of them is sought. */
static bool add_rows(struct tabulation *table, uint64_t *mark, uint64_t most_bytes, json_t *rows)
{
    struct answer *answer = table->answer;
    for (uint64_t bytes = 0; bytes < most_bytes; ++*mark) {
        bool has_row = false;
        if (!query_next(&table->query, &has_row, answer->error))
            return false;
        if (!has_row || *mark == answer->request->limit) {
            *mark = NO_MORE_ROWS;
            return add_ending(table, has_row);
        }
        if (!add_row(table, rows, &bytes))
            return false;
    }
    return true;
}

static bool fetch_late_rows(struct row_source *source, uint64_t *mark, json_t *batch)
{
    struct tabulation *table = (struct tabulation *)source;
    bool added = add_rows(table, mark, LATE_BYTES, batch);
    table->late.failed = !answer_check(table->answer) || !added;
    return !table->late.failed;
}

static bool build(struct answer *answer)
{
    struct tabulation *table = malloc(sizeof *table);
    if (!table)
        return fail_memory(answer->error);
    *table = (struct tabulation){{{fetch_late_rows}, .release = tabulation_free},
                                 answer,
                                 .columns = answer_new_list(answer, answer->result, "columns")};
    json_t *rows = answer_new_list(answer, answer->result, "rows");
    uint64_t mark = 0;
    bool built = table->columns && rows &&
                 query_open(&table->query, answer->snapshot, answer->request->argument,
                            answer->work, answer->request->cancelled, answer->error) &&
                 name_columns(table) &&
                 add_rows(table, &mark, answer->store ? EARLY_BYTES : UINT64_MAX, rows);
    if (!built || mark == NO_MORE_ROWS) {
        tabulation_free(&table->late);
        return built;
    }
    answer->late = &table->late;
    return answer_add_row(answer, rows, stand_in_for(&table->late.source, mark)) &&
           answer_set(answer, answer->result, "more_rows", json_true());
}

static void print_note(struct page *page, const char *note)
{
    page_write(page, STYLE_FAINT, note);
    page_newline(page);
}

static void print(struct page *page, const struct answer *answer)
{
    const json_t *rows = json_object_get(answer->result, "rows");
    uint64_t count = grid_print(page, json_object_get(answer->result, "columns"), rows);
    if (page->failed)
        return;
    if (!count)
        print_note(page, "(no rows)");
    if (json_is_true(json_object_get(answer->result, "more_rows"))) {
        page_printf(page, STYLE_FAINT, "(more rows follow these %s; --limit 0 shows all)",
                    readable_count(count).text);
        page_newline(page);
    }
    if (*string_at(answer->result, "hint"))
        print_note(page, string_at(answer->result, "hint"));
    const char *id = string_at(json_array_get(rows, 0), "id");
    uint32_t node = NONE;
    if (heap_parse_id(&answer->snapshot->heap, id, &node) && node != NONE)
        print_next(page, answer, "why", id);
}

static bool write_csv(FILE *out, const json_t *result)
{
    return grid_write_csv(out, json_object_get(result, "columns"), json_object_get(result, "rows"));
}

static const char *const EXAMPLES[] = {
    "app.hprof \"SELECT * FROM objects ORDER BY retained DESC LIMIT 5\"",
    "the five objects that retain the most",
    "app.hprof \"SELECT text(field(id, 'user')) FROM objects WHERE class = 'acme.Session'\"",
    "whose sessions are in memory",
    "app.hprof \"SELECT label(source), field FROM refs WHERE target = '0x7f3a10'\"",
    "what refers to one object",
    NULL,
};

const struct view SQL_VIEW = {
    .name = "sql",
    .argument = "QUERY",
    .summary = "your own question, as an SQL query over objects and references",
    .description =
        "Runs one read-only SQLite query. The tables are objects(id, class, shallow, retained, "
        "dominator, reachability, class_id), refs(source, target, kind, field, element, "
        "strength), classes(id, name, count, shallow, retained, superclass, loader, has_text), "
        "roots(id, kind, frame, thread), frames(id, thread, thread_name, depth, class, method, "
        "file, line, retained) and garbage(id, class, shallow). entries(id) is a table of a "
        "collection's entries. field(id, name or index) reads a field or an element, text(id) a "
        "string and size(id) a collection's size. label(id) says what an object is. Ids are text, "
        "so they go in quotes.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    .default_limit = 100,
    .has_exact_reals = true,
    .gives_all_rows = true,
    .reads_values = true,
    .build = build,
    .print = print,
    .write_csv = write_csv,
};

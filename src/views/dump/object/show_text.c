#include "views/dump/object/show_text.h"

#include "base/quantity.h"
#include "views/dump/object/bytes.h"
#include "views/dump/objects.h"
#include "views/dump/values.h"
#include "views/output_file.h"

#include <inttypes.h>
#include <string.h>

static void compose_key(const json_t *key, const char *after, struct text *text)
{
    if (!key)
        return;
    compose_value(key, text);
    if (!json_object_get(key, "value") && json_object_get(key, "id"))
        text_printf(text, " %s", string_at(key, "id"));
    text_add(text, after);
}

static void compose_entry(const json_t *row, struct text *text)
{
    const json_t *column = json_object_get(row, "column");
    compose_key(json_object_get(row, "key"), column ? ", " : " => ", text);
    compose_key(column, " => ", text);
    compose_value(row, text);
}

static void compose_field(const json_t *row, struct text *text)
{
    const char *via = string_at(row, "via");
    text_printf(text, "%s = ", via + (*via == '.'));
    compose_value(row, text);
}

static void compose_referrer(const json_t *row, struct text *text)
{
    const char *reachability = string_at(row, "reachability");
    text_add(text, object_name(row));
    if (strcmp(reachability, strength_name(UNREACHABLE)) == 0)
        text_add(text, ", which is garbage");
}

static const struct table_column ENTRY_COLUMNS[] = {
    {"index", "Index", CELL_COUNT, NULL},
    {"retained", "Retained", CELL_SIZE, NULL},
    {"id", "Id", CELL_ID, NULL},
    {"type", "Entry", CELL_TEXT, compose_entry},
};

static const struct table_column FIELD_COLUMNS[] = {
    {"retained", "Retained", CELL_SIZE, NULL},
    {"id", "Id", CELL_ID, NULL},
    {"type", "Field", CELL_TEXT, compose_field},
};

static const struct table_column REFERRER_COLUMNS[] = {
    {"id", "Id", CELL_ID, NULL},
    {"via", "Reference", CELL_TEXT, NULL},
    {"class", "Referrer", CELL_TEXT, compose_referrer},
};

static const struct table_column CONTENT_COLUMNS[] = {
    {"count", "Count", CELL_COUNT, NULL},
    {"shallow", "Shallow", CELL_SIZE, NULL},
    {"name", "Retained class", CELL_TEXT, NULL},
};

static const struct table SECTIONS[] = {
    {"entries", ENTRY_COLUMNS, COUNT_OF(ENTRY_COLUMNS)},
    {"fields", FIELD_COLUMNS, COUNT_OF(FIELD_COLUMNS)},
    {"referrers", REFERRER_COLUMNS, COUNT_OF(REFERRER_COLUMNS)},
    {"contents", CONTENT_COLUMNS, COUNT_OF(CONTENT_COLUMNS)},
};

static void print_section(struct page *page, const json_t *result, const struct table *table)
{
    const json_t *rows = json_object_get(result, table->rows_key);
    uint64_t omitted = omitted_from(result, table->rows_key);
    const json_t *last = json_array_get(rows, json_array_size(rows) - 1);
    if (!last)
        return;
    page_newline(page);
    table_print(page, table, result);
    if (omitted || (table == SECTIONS && json_object_get(result, "more_entries"))) {
        page_printf(page, STYLE_FAINT, "(%s more; ",
                    omitted ? readable_count(omitted).text : "some");
        if (table == SECTIONS)
            page_printf(page, STYLE_FAINT, "go on with --from %" PRIu64 ")",
                        json_object_get(result, "next") ? number_at(result, "next")
                                                        : number_at(last, "index") + 1);
        else
            page_write(page, STYLE_FAINT, "raise --limit to see them)");
        page_newline(page);
    }
}

static void print_heading(struct page *page, const json_t *result)
{
    const char *reachability = string_at(result, "reachability");
    page_write(page, STYLE_STRONG, object_name(result));
    page_printf(page, STYLE_PLAIN, " %s", string_at(result, "id"));
    if (json_object_get(result, "length"))
        page_printf(page, STYLE_PLAIN, ", of length %s",
                    readable_count(number_at(result, "length")).text);
    SCOPED_TEXT struct text shape = {0};
    add_shape(&shape, ", ", result);
    page_write(page, STYLE_PLAIN, text_string(&shape));
    page->failed |= shape.failed;
    if (json_object_get(result, "entry_count"))
        page_printf(page, STYLE_PLAIN, ", of %s entr%s",
                    readable_count(number_at(result, "entry_count")).text,
                    number_at(result, "entry_count") == 1 ? "y" : "ies");
    page_newline(page);
    page_printf(page, STYLE_PLAIN, "It takes %s and ",
                readable_size(number_at(result, "shallow")).text);
    if (strcmp(reachability, strength_name(UNREACHABLE)) == 0)
        page_write(page, STYLE_PLAIN, "is garbage: no root leads to it.");
    else
        page_printf(page, STYLE_PLAIN, "retains %s (%s).",
                    readable_size(number_at(result, "retained")).text,
                    readable_share(real_at(result, "share")).text);
    if (json_object_get(result, "share") && strcmp(reachability, strength_name(STRONG)) != 0)
        page_printf(page, STYLE_PLAIN, " No strong path leads to it; the best is %s.",
                    reachability);
    page_newline(page);
    if (json_object_get(result, "incomplete")) {
        page_write(page, STYLE_FAINT,
                   "A snapshot leaves out small integers, and in maps and sets also booleans, null "
                   "and undefined.");
        page_newline(page);
    }
}

void print_shown_object(struct page *page, const struct answer *answer)
{
    const json_t *result = answer->result;
    bool is_object = json_is_string(json_object_get(result, "id"));
    if (json_object_get(result, "file")) {
        print_written(page, result);
        page_newline(page);
        return;
    }
    if (is_object)
        print_heading(page, result);
    if (!is_object || json_object_get(result, "value")) {
        SCOPED_TEXT struct text value = {0};
        compose_value(result, &value);
        page->failed |= value.failed;
        if (is_object)
            page_newline(page);
        else
            page_printf(page, STYLE_STRONG, "%s = ", answer->request->argument);
        /* Wrapping would drop its spaces. */
        struct page unwrapped = *page;
        unwrapped.width = 0;
        page_write(&unwrapped, STYLE_ACCENT, text_string(&value));
        page->failed |= unwrapped.failed;
        page_newline(page);
    }
    if (!is_object)
        return;
    bool has_bytes = json_object_get(result, "data");
    if (has_bytes)
        print_bytes(page, result);
    for (size_t i = has_bytes; i < COUNT_OF(SECTIONS); i++)
        print_section(page, result, &SECTIONS[i]);
    print_next(page, answer, "why", string_at(result, "id"));
}

#include "render/grid.h"

#include "render/rows.h"
#include "render/table.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#define GUTTER 2

/* Text is not cut below this to fit a terminal, so that an id stays whole. */
#define NARROWEST_CUT 18

/* Off a terminal nothing is cut, and a longer cell pushes only the rest of its own row along. */
#define WIDEST_PADDED 120

struct grid_column {
    const char *key;
    size_t width;
    bool has_text;
};

typedef ARRAY(struct grid_column) grid_columns;

/* With the fewest digits that read back as the same number. */
static void add_real(struct text *text, double real)
{
    char digits[32];
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, real);
        if (strtod(digits, NULL) == real)
            break;
    }
    text_printf(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static const char *format_value(struct text *scratch, const json_t *value)
{
    if (json_is_string(value))
        return json_string_value(value);
    text_clear(scratch);
    if (json_is_integer(value))
        text_printf(scratch, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        add_real(scratch, json_real_value(value));
    else
        text_add(scratch, "NULL");
    return text_string(scratch);
}

static void measure(grid_columns *columns, const json_t *row, struct text *scratch)
{
    for (struct grid_column *column = columns->at; column < array_end(columns); column++) {
        const json_t *value = json_object_get(row, column->key);
        size_t width = display_width(format_value(scratch, value));
        column->width = MAX(column->width, width);
        column->has_text |= json_is_string(value);
    }
}

static size_t width_when_cut(const struct grid_column *column, size_t widest)
{
    return column->has_text ? MIN(column->width, widest) : column->width;
}

/* The most that columns of text may take if a row is to fit. */
static size_t widest_that_fits(const grid_columns *columns, size_t room)
{
    size_t widest = room;
    for (; widest > NARROWEST_CUT; widest--) {
        size_t total = 0;
        for (size_t i = 0; i < columns->count; i++)
            total += width_when_cut(&columns->at[i], widest) + (i ? GUTTER : 0);
        if (total <= room)
            break;
    }
    return widest;
}

/* With no row, prints the titles. */
static void print_row(struct page *page, const grid_columns *columns, size_t widest,
                      const json_t *row, struct text *scratch)
{
    size_t page_width = page->width;
    size_t start = 0;
    for (size_t i = 0; i < columns->count; i++) {
        const struct grid_column *column = &columns->at[i];
        const json_t *value = json_object_get(row, column->key);
        const char *cell = row ? format_value(scratch, value) : column->key;
        size_t width = width_when_cut(column, widest);
        page_indent(page, start + (column->has_text ? 0 : width - display_width(cell)));
        page->width = page_width ? start + width : 0;
        page_write_fitted(page, !row || json_is_null(value) ? STYLE_FAINT : STYLE_PLAIN, cell);
        start = MAX(start + width, page->column) + GUTTER;
    }
    page->width = page_width;
    page_newline(page);
}

uint64_t grid_print(struct page *page, const json_t *columns, const json_t *rows)
{
    SCOPED_ARRAY grid_columns measured = {0};
    SCOPED_TEXT struct text scratch = {0};
    struct error ignored;
    if (!array_resize(&measured, json_array_size(columns), &ignored)) {
        page->failed = true;
        return 0;
    }
    for (size_t i = 0; i < measured.count; i++) {
        const char *key = json_string_value(json_array_get(columns, i));
        measured.at[i] = (struct grid_column){key, display_width(key), false};
    }
    size_t held = 0;
    while (json_is_object(json_array_get(rows, held)))
        measure(&measured, json_array_get(rows, held++), &scratch);
    size_t widest = page->width ? widest_that_fits(&measured, page->width) : WIDEST_PADDED;
    print_row(page, &measured, widest, NULL, &scratch);
    SCOPED_ROWS struct rows reading = {.list = rows};
    uint64_t count = 0;
    for (const json_t *row; !ferror(page->out) && (row = rows_next(&reading)); count++) {
        if (count >= held)
            measure(&measured, row, &scratch);
        print_row(page, &measured, widest, row, &scratch);
    }
    page->failed |= scratch.failed || reading.failed;
    return count;
}

/* With no row, writes the keys. */
static void write_csv_row(FILE *out, const json_t *columns, const json_t *row, struct text *scratch)
{
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *key = json_array_get(columns, i);
        const json_t *value = row ? json_object_get(row, json_string_value(key)) : key;
        fputs(i ? "," : "", out);
        if (json_is_number(value))
            fputs(format_value(scratch, value), out);
        else if (json_string_length(value))
            write_csv_text(out, json_string_value(value), scratch);
        else if (json_is_string(value) || json_array_size(columns) == 1)
            fputs("\"\"", out); /* readers take an empty line for no row at all */
    }
    fputc('\n', out);
}

bool grid_write_csv(FILE *out, const json_t *columns, const json_t *rows)
{
    SCOPED_TEXT struct text scratch = {0};
    write_csv_row(out, columns, NULL, &scratch);
    SCOPED_ROWS struct rows reading = {.list = rows};
    for (const json_t *row; !ferror(out) && (row = rows_next(&reading));)
        write_csv_row(out, columns, row, &scratch);
    return !scratch.failed && !reading.failed;
}

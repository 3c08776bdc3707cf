#include "render/table.h"

#include "base/quantity.h"
#include "base/resident.h"
#include "render/rows.h"

#include <string.h>

#define GUTTER 2
#define INDENT 2

struct printer {
    const struct table *table;
    struct page *page;
    FILE *csv;
    bool present[MAX_TABLE_COLUMNS];
    size_t widths[MAX_TABLE_COLUMNS];
    bool is_tree;
    struct text cell;
};

/* `omitted` is set for the row that stands for those left out. */
typedef void row_action(struct printer *printer, const json_t *row, unsigned depth, bool omitted);

/* NOLINTNEXTLINE(misc-no-recursion): views limit the depth of their trees */
static void for_each_row(struct printer *printer, const json_t *holder, unsigned depth,
                         row_action *action)
{
    SCOPED_ROWS
    struct rows rows = {.list =
                            json_object_get(holder, depth ? "children" : printer->table->rows_key)};
    for (const json_t *row; (row = rows_next(&rows));) {
        action(printer, row, depth, false);
        for_each_row(printer, row, depth + 1, action);
    }
    printer->cell.failed |= rows.failed;
    if (json_is_object(json_object_get(holder, "omitted")))
        action(printer, json_object_get(holder, "omitted"), depth, true);
}

static void format_cell(struct text *text, const struct table_column *column, const json_t *row)
{
    text_clear(text);
    if (!json_object_get(row, column->key) && !(column->compose && json_object_get(row, "label")))
        return;
    if (column->compose)
        column->compose(row, text);
    else if (column->cell == CELL_COUNT)
        text_add(text, readable_count(number_at(row, column->key)).text);
    else if (column->cell == CELL_SIZE)
        text_add(text, readable_size(number_at(row, column->key)).text);
    else if (column->cell == CELL_DURATION)
        text_add(text, readable_duration(number_at(row, column->key)).text);
    else if (column->cell == CELL_COUNT_CHANGE)
        text_add(text, readable_change(change_at(row, column->key), readable_count).text);
    else if (column->cell == CELL_SIZE_CHANGE)
        text_add(text, readable_change(change_at(row, column->key), readable_size).text);
    else if (column->cell == CELL_SHARE)
        text_add(text, readable_share(real_at(row, column->key)).text);
    else
        text_add(text, string_at(row, column->key));
}

static void measure_row(struct printer *printer, const json_t *row, unsigned depth, bool omitted)
{
    printer->is_tree |= depth && !omitted;
    for (size_t i = 0; i < printer->table->column_count; i++) {
        const struct table_column *column = &printer->table->columns[i];
        printer->present[i] |= !omitted && json_object_get(row, column->key);
        if (!column->title || printer->csv)
            continue;
        format_cell(&printer->cell, column, row);
        size_t width = MAX(display_width(text_string(&printer->cell)), strlen(column->title));
        printer->widths[i] = MAX(printer->widths[i], width);
    }
}

/* With no row, prints the titles. */
static void print_row(struct printer *printer, const json_t *row, unsigned depth, bool omitted)
{
    struct page *page = printer->page;
    size_t start = 0;
    size_t last_shown = printer->table->column_count - 1;
    while (!printer->table->columns[last_shown].title)
        last_shown--;
    for (size_t i = 0; i < printer->table->column_count; i++) {
        const struct table_column *column = &printer->table->columns[i];
        if (!column->title || !printer->present[i])
            continue;
        if (row)
            format_cell(&printer->cell, column, row);
        bool last = i == last_shown;
        if (last && omitted)
            text_printf(&printer->cell, "(%s more)", readable_count(number_at(row, "rows")).text);
        const char *cell = row ? text_string(&printer->cell) : column->title;
        bool faint = !row || omitted || column->cell == CELL_ID;
        size_t padding = column->cell >= CELL_COUNT ? printer->widths[i] - display_width(cell) : 0;
        page_indent(page, start + (last ? (size_t)depth * INDENT : padding));
        page_write_fitted(page, faint ? STYLE_FAINT : STYLE_PLAIN, cell);
        start += printer->widths[i] + GUTTER;
    }
    page_newline(page);
}

void table_print(struct page *page, const struct table *table, const json_t *holder)
{
    struct printer printer = {.table = table, .page = page};
    for_each_row(&printer, holder, 0, measure_row);
    print_row(&printer, NULL, 0, false);
    for_each_row(&printer, holder, 0, print_row);
    page->failed |= printer.cell.failed;
    text_free(&printer.cell);
}

void text_add_csv_cell(struct text *text, const char *string, bool always_quoted)
{
    /* A spreadsheet would run a cell that starts with one of these as a formula. */
    const char *start = string + strspn(string, " ");
    bool formula = *start && strchr("=+-@", *start);
    const char *quote = always_quoted || strpbrk(string, ",;\"") ? "\"" : "";
    text_add(text, quote);
    text_add(text, formula ? "'" : "");
    size_t from = text->chars.count;
    text_add_escaped(text, string);
    if (strchr(string, '"'))
        text_replace(text, from, '"', "\"\"");
    text_add(text, quote);
}

void write_csv_text(FILE *out, const char *string, struct text *scratch)
{
    text_clear(scratch);
    text_add_csv_cell(scratch, string, false);
    resident_fwrite(out, text_string(scratch), scratch->chars.count);
}

/* With no row, writes the keys. */
static void write_csv_row(struct printer *printer, const json_t *row, unsigned depth, bool omitted)
{
    if (omitted)
        return;
    const char *separator = printer->is_tree ? "," : "";
    if (printer->is_tree)
        row ? fprintf(printer->csv, "%u", depth + 1) : fputs("depth", printer->csv);
    for (size_t i = 0; i < printer->table->column_count; i++) {
        const char *key = printer->table->columns[i].key;
        const json_t *value = json_object_get(row, key);
        if (!printer->present[i])
            continue;
        fputs(separator, printer->csv);
        separator = ",";
        if (json_is_number(value) || json_is_boolean(value))
            json_dumpf(value, printer->csv, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        else
            write_csv_text(printer->csv, row ? string_at(row, key) : key, &printer->cell);
    }
    fputc('\n', printer->csv);
}

bool table_write_csv(FILE *out, const struct table *table, const json_t *holder)
{
    struct printer printer = {.table = table, .csv = out};
    for_each_row(&printer, holder, 0, measure_row);
    if (!json_array_size(json_object_get(holder, table->rows_key)))
        memset(printer.present, true, sizeof printer.present);
    write_csv_row(&printer, NULL, 0, false);
    for_each_row(&printer, holder, 0, write_csv_row);
    text_free(&printer.cell);
    return !printer.cell.failed;
}

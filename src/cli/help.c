#include "cli/help.h"

#include "command/commands.h"
#include "mcp/commands.h"

#define MARGIN 2
#define COMMAND_COLUMN 12
#define OPTION_COLUMN 27
#define EXAMPLE_COLUMN 6
#define WIDEST 100

/* Ends a line that has a term on it with the term's meaning. */
static void print_meaning(struct page *page, size_t column, const char *meaning)
{
    if (page->column + 1 >= column)
        page_newline(page);
    page_indent(page, column);
    page_write(page, STYLE_PLAIN, meaning);
    page_newline(page);
}

static void print_examples(struct page *page, const struct view *view, size_t most)
{
    for (size_t i = 0; i < most && view->examples[2 * i]; i++) {
        page_indent(page, MARGIN);
        page_printf(page, STYLE_ACCENT, "holdfast %s %s", view->name, view->examples[2 * i]);
        print_meaning(page, EXAMPLE_COLUMN, view->examples[2 * i + 1]);
    }
}

static void print_general_help(struct page *page)
{
    page_write(page, STYLE_PLAIN, "Holdfast " PURPOSE ".");
    page_newline(page);
    page_heading(page, "Usage:");
    page_indent(page, MARGIN);
    page_write(page, STYLE_PLAIN, "holdfast COMMAND FILE [ARGUMENT] [OPTIONS]");
    page_newline(page);
    page_indent(page, MARGIN);
    page_write(page, STYLE_PLAIN, "holdfast FILE");
    print_meaning(page, OPTION_COLUMN, "the same as holdfast leaks FILE");

    page_heading(page, "Commands:");
    for (const struct view *const *view = PROGRAM_VIEWS; *view; view++) {
        page_indent(page, MARGIN);
        page_write(page, STYLE_ACCENT, (*view)->name);
        print_meaning(page, COMMAND_COLUMN, (*view)->summary);
    }
    page_heading(page, "Examples:");
    for (const struct view *const *view = PROGRAM_VIEWS; *view; view++)
        print_examples(page, *view, 1);
    page_newline(page);
    page_write(page, STYLE_PLAIN, "For a command's options, run holdfast COMMAND --help.");
    page_newline(page);
}

static void print_view_help(struct page *page, const struct view *view)
{
    SCOPED_TEXT struct text text = {0};
    add_usage(&text, view);
    page_write(page, STYLE_STRONG, "Usage: ");
    page_printf(page, STYLE_PLAIN, "holdfast %s %s", view->name, text_string(&text));
    page_newline(page);
    page_newline(page);
    page_write(page, STYLE_PLAIN, view->description);
    page_newline(page);
    page_heading(page, "Examples:");
    print_examples(page, view, SIZE_MAX);
    page_heading(page, "Options:");
    struct option_list options = options_of(view);
    for (const struct option_spec **option = options.at; *option; option++) {
        page_indent(page, MARGIN);
        text_clear(&text);
        add_option_usage(&text, *option);
        page_write(page, STYLE_ACCENT, text_string(&text));
        text_clear(&text);
        add_option_help(&text, view, *option);
        print_meaning(page, OPTION_COLUMN, text_string(&text));
    }
}

void print_help(struct page *page, const struct view *view)
{
    page->width = page->width ? MIN(page->width, WIDEST) : WIDEST;
    view ? print_view_help(page, view) : print_general_help(page);
}

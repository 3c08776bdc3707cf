#include "manual/pages.h"

/* One line of roff, in which the text is only text, and can be pasted into a shell. */
static void add_line(struct text *out, const char *lead, const char *text)
{
    text_printf(out, "%s\\&", lead);
    size_t start = out->chars.count;
    text_add(out, text);
    text_replace(out, start, '\\', "\\e");
    text_replace(out, start, '-', "\\-");
    text_replace(out, start, '\'', "\\(aq");
    text_replace(out, start, '"', "\\(dq");
    text_replace(out, start, '`', "\\(ga");
    text_replace(out, start, '~', "\\(ti");
    text_add(out, "\n");
}

static void add_entry(struct text *out, const char *term, const char *meaning)
{
    add_line(out, ".TP\n.B ", term);
    add_line(out, "", meaning);
}

static void add_entries(struct text *out, const char *const *pairs)
{
    for (; *pairs; pairs += 2)
        add_entry(out, pairs[0], pairs[1]);
}

static const struct view ANY_READER = {.needs = NEEDS_HEAP};

/* The options that say how a file is read, or that every command has, are listed once. */
static bool is_common(const struct option_list *options, size_t place)
{
    struct option_list common = options_of(&ANY_READER);
    for (size_t i = 0; common.at[i]; i++)
        if (common.at[i] == options->at[place])
            return common.at[i]->is_setting;
    return false;
}

static void add_options(struct text *out, const struct view *view, bool common)
{
    struct option_list options = options_of(view);
    for (size_t i = 0; options.at[i]; i++) {
        SCOPED_TEXT struct text usage = {0};
        SCOPED_TEXT struct text help = {0};
        if (is_common(&options, i) != common)
            continue;
        add_option_usage(&usage, options.at[i]);
        add_option_help(&help, view, options.at[i]);
        add_entry(out, text_string(&usage), text_string(&help));
    }
}

static void add_command(struct text *out, const struct view *view)
{
    SCOPED_TEXT struct text line = {0};
    text_printf(&line, "holdfast %s ", view->name);
    add_usage(&line, view);
    add_line(out, ".SS ", text_string(&line));
    add_line(out, "", view->description);
    add_options(out, view, false);
    text_add(out, ".PP\nFor example:\n");
    for (const char *const *example = view->examples; *example; example += 2) {
        text_clear(&line);
        text_printf(&line, "holdfast %s %s", view->name, example[0]);
        add_entry(out, text_string(&line), example[1]);
    }
}

void add_man_page(struct text *out, const struct view *const *views)
{
    text_add(out, ".TH HOLDFAST 1 \"\" \"Holdfast " HOLDFAST_VERSION "\"\n.nh\n.ad l\n"
                  ".SH NAME\nholdfast \\- " PURPOSE "\n"
                  ".SH SYNOPSIS\n.B holdfast\nCOMMAND FILE [ARGUMENT] [OPTIONS]\n.br\n"
                  ".B holdfast\nFILE\n"
                  ".SH DESCRIPTION\nHoldfast reads the heap dumps of managed runtimes, "
                  "and its own recordings of JVMs, Python and OCaml. With only a file, it runs\n"
                  ".BR leaks .\n");
    for (const struct view *const *view = views; *view; view++)
        add_entry(out, (*view)->name, (*view)->summary);
    text_add(out, ".SH COMMON OPTIONS\nThe commands that read a file take these.\n");
    add_options(out, &ANY_READER, true);
    text_add(out, ".SH COMMANDS\n");
    for (const struct view *const *view = views; *view; view++)
        add_command(out, *view);
    text_add(out, ".SH EXIT STATUS\n.B record\npasses on its program's status. Otherwise:\n");
    add_entries(out, EXIT_STATUSES);
    text_add(out, ".SH ENVIRONMENT\n");
    add_entries(out, ENVIRONMENT_VARIABLES);
    text_add(out, ".SH SEE ALSO\nThe whole manual is in\n.I share/doc/holdfast\n"
                  "under the prefix that Holdfast is installed in.\n");
}

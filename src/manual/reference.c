/* docs/commands.md, which is committed so that it can be read without a build. */
#include "manual/pages.h"

static void add_prose(struct text *out, const char *text)
{
    size_t start = out->chars.count;
    text_add(out, text);
    text_replace(out, start, '*', "\\*");
    text_replace(out, start, '<', "\\<");
}

static void add_item(struct text *out, const char *term, const char *meaning)
{
    text_printf(out, "- `%s`: ", term);
    add_prose(out, meaning);
    text_add(out, "\n");
}

static void add_items(struct text *out, const char *const *pairs)
{
    for (; *pairs; pairs += 2)
        add_item(out, pairs[0], pairs[1]);
}

static void add_option(struct text *out, const struct option_spec *option)
{
    SCOPED_TEXT struct text usage = {0};
    add_option_usage(&usage, option);
    add_item(out, text_string(&usage), option->help);
}

static void add_command(struct text *out, const struct view *view)
{
    text_printf(out, "\n## %s\n\n```\nholdfast %s ", view->name, view->name);
    add_usage(out, view);
    if (*view->examples[0])
        text_printf(out, "\nholdfast %s %s", view->name, view->examples[0]);
    text_add(out, "\n```\n\n");
    add_prose(out, view->description);
    text_add(out, view->options ? "\n\n" : "\n");
    for (const struct option_spec *option = view->options; option && option->name; option++)
        add_option(out, option);
}

/* Each is listed once, in the order of the first command that has it. */
static void add_shared_options(struct text *out, const struct view *const *views)
{
    struct option_list listed = {0};
    size_t count = 0;
    for (const struct view *const *view = views; *view; view++) {
        struct option_list options = options_of(*view);
        for (size_t i = options.own_count; options.at[i]; i++) {
            size_t place = 0;
            while (place < count && listed.at[place] != options.at[i])
                place++;
            if (place < count)
                continue;
            assert(count < MOST_OPTIONS);
            listed.at[count++] = options.at[i];
            add_option(out, options.at[i]);
        }
    }
}

void add_command_reference(struct text *out, const struct view *const *views)
{
    text_add(out, "<!-- Generated. To renew it: cmake --build build --target reference -->\n"
                  "# Commands\n\n"
                  "`holdfast COMMAND --help` has more examples. `holdfast FILE` is short for "
                  "`holdfast leaks FILE`, and `-` is standard input. See also [how to name an "
                  "object](suspects.md#naming-an-object) and [the JSON](json.md).\n\n");
    for (const struct view *const *view = views; *view; view++) {
        text_printf(out, "- [`%s`](#%s): ", (*view)->name, (*view)->name);
        add_prose(out, (*view)->summary);
        text_add(out, "\n");
    }
    for (const struct view *const *view = views; *view; view++)
        add_command(out, *view);
    text_add(out, "\n## Shared options\n\nA command's help says which of these it takes. An option "
                  "that could have no effect is wrong usage.\n\n");
    add_shared_options(out, views);
    text_add(out, "\n## Exit status\n\n`record` passes on its program's status. Otherwise:\n\n");
    add_items(out, EXIT_STATUSES);
    text_add(out, "\n## Environment\n\n");
    add_items(out, ENVIRONMENT_VARIABLES);
}

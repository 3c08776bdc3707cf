/* What the help and the man page both say. */
#include "command/commands.h"

#include <inttypes.h>
#include <string.h>

void add_usage(struct text *text, const struct view *view)
{
    const struct option_spec *output = option_named(view, "output", strlen("output"));
    const char *options = output && output->is_required ? "-o OUT [OPTIONS]" : "[OPTIONS]";
    if (view->operands == A_PROGRAM) {
        text_printf(text, "%s %s", options, view->argument);
        return;
    }
    if (view->operands == SEVERAL_FILES)
        text_add(text, "FILE FILE...|PID ");
    else if (view_reads_file(view))
        text_printf(text, "%s%s ", view->operands == SOME_FILES ? "[FILE...] " : "",
                    view_dumps_process(view) ? "FILE|PID" : "FILE");
    if (view->argument)
        text_printf(text, "%s ", view->argument);
    text_add(text, options);
}

void add_option_usage(struct text *text, const struct option_spec *option)
{
    text_printf(text, "--%s", option->name);
    if (option->value)
        text_printf(text, option->implied ? "[=%s]" : " %s", option->value);
}

void add_option_help(struct text *text, const struct view *view, const struct option_spec *option)
{
    text_add(text, option->help);
    if (view && view->default_limit && strcmp(option->name, "limit") == 0)
        text_printf(text, "; %" PRIu64 " by default%s", view->default_limit,
                    view->gives_all_rows ? " in text" : "");
}

#include "command/usage.h"

#include <inttypes.h>
#include <string.h>

void add_usage(struct text *text, const struct view *view)
{
    if (view->input == INPUT_PROGRAM) {
        text_printf(text, "-o OUT [OPTIONS] %s", view->argument);
        return;
    }
    if (view->input == INPUT_FILE)
        text_add(text, view->options & TAKES_SNAPSHOT_OPTIONS ? "FILE|PID " : "FILE ");
    if (view->options & (TAKES_FILES | TAKES_ANY_FILES))
        text_add(text, view->options & TAKES_FILES ? "FILE... " : "[FILE...] ");
    if (view->argument)
        text_printf(text, "%s ", view->argument);
    text_add(text, view->options & TAKES_OUTPUT ? "-o OUT [OPTIONS]" : "[OPTIONS]");
}

void add_option_usage(struct text *text, const struct option_spec *option)
{
    text_printf(text, "--%s%s%s", option->name, needs_value(option) ? " " : "",
                option->value ? option->value : "");
}

void add_option_help(struct text *text, const struct view *view, const struct option_spec *option)
{
    text_add(text, option->help);
    if (view && view->default_limit && strcmp(option->name, "limit") == 0)
        text_printf(text, "; %" PRIu64 " by default%s", view->default_limit,
                    view->gives_all_rows ? " in text" : "");
}

/* What the help and the man page both say. */
#pragma once

#include "command/commands.h"

#define PURPOSE "finds what holds the memory in a heap dump, a recording or a running program"

/* What follows the command's name: `FILE OBJECT [OPTIONS]`. */
void add_usage(struct text *text, const struct view *view);

/* `--limit N`, `--roots[=N]` */
void add_option_usage(struct text *text, const struct option_spec *option);
void add_option_help(struct text *text, const struct view *view, const struct option_spec *option);

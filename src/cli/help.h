#pragma once

#include "command/options.h"

/* Of the command's view, or the general help if it has none. */
void print_help(struct page *page, const struct command *command);

/* What --help prints, from the table of commands. */
#pragma once

#include "views/view.h"

/* Of one command, or with NULL the general help. */
void print_help(struct page *page, const struct view *view);

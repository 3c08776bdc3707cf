#pragma once

#include "views/view.h"

/* The help of one command, or with NULL the general help. */
void print_help(struct page *page, const struct view *view);

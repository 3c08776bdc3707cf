/* The result of `show`, as text. */
#pragma once

#include "views/view.h"

void print_shown_object(struct page *page, const struct answer *answer);

/* The commands that show a page. Only the program has them, and not the library. */
#pragma once

#include "views/view.h"

extern const struct view REPORT_VIEW;
extern const struct view SERVE_VIEW;
extern const struct view *const PAGE_VIEWS[]; /* ends with NULL */

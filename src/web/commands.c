#include "web/commands.h"

const struct view *const PAGE_VIEWS[] = {&REPORT_VIEW, &SERVE_VIEW, NULL};

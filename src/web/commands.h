/* The commands that show a page. Only the program has them, and not the library. */
#pragma once

#include "command/commands.h"

#define PAGE_COMMANDS(ROW) ROW(REPORT_VIEW) ROW(SERVE_VIEW)

PAGE_COMMANDS(DECLARE_VIEW)

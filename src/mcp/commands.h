/* Every command of the program. The library has neither the pages nor this server. */
#pragma once

#include "web/commands.h"

DECLARE_VIEW(MCP_VIEW)

static const struct view *const PROGRAM_VIEWS[] = {COMMANDS(LIST_VIEW) PAGE_COMMANDS(LIST_VIEW)
                                                       LIST_VIEW(MCP_VIEW) NULL};

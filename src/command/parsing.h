/* From a command line's words to a command. */
#pragma once

#include "command/options.h"

struct command default_command(void);

/* Changes the defaults by what the words say. Those end with NULL, and are rearranged. If the
 * command already has its file, the words leave that out. */
bool parse_command(char **words, struct command *command, struct error *error);

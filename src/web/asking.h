/* A page's question to an open snapshot, in the words of the command line. */
#pragma once

#include "views/view.h"

#define MOST_WORDS 24

/* Gives what `holdfast WORDS --json` would print. `on_behalf` has the snapshot, the options that it
 * was opened with, and where an error goes. The words end with NULL, and are rearranged. */
json_t *ask_view(const struct answer *on_behalf, char **words);

/* What a page gets in place of a result. NULL without memory. */
json_t *json_of_error(const struct error *error);

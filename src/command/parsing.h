/* From a command line's words to a request, by the rules of getopt_long(). That one keeps its state
 * in globals, which belong to the program that a library is in. */
#pragma once

#include "command/asking.h"

/* The words end with NULL, and are rearranged. If the request has its file already, they leave that
 * out. The request is left without a command only if it asks for the help or the version. */
bool parse_words(char **words, const struct view *const *views, struct request *request,
                 struct error *error);

/* Splitting a command line into options and other words, by the rules of getopt_long(). That one
 * keeps its state in globals, which belong to the program that a library is in. */
#pragma once

#include "command/options.h"

struct given_option {
    const struct option_spec *option; /* of that name */
    const char *value;                /* NULL for a switch */
};

typedef ARRAY(struct given_option) given_options;

/* Takes the options out of `words`, which end with NULL before and after. */
bool take_options(char **words, given_options *given, struct error *error);

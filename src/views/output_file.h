/* The file that a view of a dump or a recording writes. */
#pragma once

#include "views/view.h"

/* Fails if publishing under the request's name would replace an input, or what is no file. */
bool check_output_name(const struct answer *answer);

/* The file that a view of a dump or a recording writes. */
#pragma once

#include "views/view.h"

/* Fails if publishing under that name would replace an input, or what is no file. */
bool check_output_path(const struct answer *answer, const char *path);

static inline bool check_output_name(const struct answer *answer)
{
    return check_output_path(answer, answer->request->output);
}

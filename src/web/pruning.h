/* Making a result fit to be passed on in a report. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Takes out each `value` that is a string, and a process's `command`. */
void remove_strings(json_t *result);

/* Cuts long text, and then ever more of its lists and of its tree's twigs, until its JSON has at
 * most so many bytes. Sets `shortened` if a list was cut. Lists have their largest first, so the
 * least is lost. */
bool fit_result(json_t *result, size_t most_bytes, struct error *error);

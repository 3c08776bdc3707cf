/* Making a result fit to be passed on in a report. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Removes every key that is not known to be free of the program's data. */
void keep_public_keys(json_t *result, const char *section);

/* Cuts long text, and then ever more of its lists and of its tree's twigs, until its JSON has at
 * most so many bytes. Sets `shortened` if a list was cut. Lists have their largest first, so the
 * least is lost. */
bool fit_result(json_t *result, size_t most_bytes, struct error *error);

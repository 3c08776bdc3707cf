/* Writes a result as jansson would, and with it the rows that its long lists do not hold. */
#pragma once

#include "base/common.h"

#include <jansson.h>
#include <stdio.h>

/* As ASCII, so that heap text cannot control a terminal here either. `flags` may have JSON_INDENT
 * and JSON_REAL_PRECISION. After a failure the document is left open, so that no reader takes it
 * for whole. */
bool write_json(FILE *out, json_t *result, size_t flags);

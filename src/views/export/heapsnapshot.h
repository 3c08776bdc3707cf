/* Any heap in V8's format, for Chrome DevTools. */
#pragma once

#include "views/view.h"

/* A failure to write is left in the stream. */
bool export_heapsnapshot(struct answer *answer, FILE *out);

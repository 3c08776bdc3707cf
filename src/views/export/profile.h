/* A heap by holder path, or a recording's allocations or time by stack, for profilers' viewers. */
#pragma once

#include "views/view.h"

/* A failure to write is left in the stream. */
bool export_pprof(struct answer *answer, FILE *out);
bool export_folded(struct answer *answer, FILE *out);

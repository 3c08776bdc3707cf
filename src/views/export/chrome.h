/* A trace as a timeline in Chrome's Trace Event Format, which Perfetto and speedscope load. */
#pragma once

#include "views/view.h"

/* A failure to write is left in the stream. */
bool export_chrome(struct answer *answer, FILE *out);

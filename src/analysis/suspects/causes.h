/* Known ways to leak. Each language has a table of detectors, in its own folder. */
#pragma once

#include "analysis/suspects/suspects.h"

/* The one cause that is the same in every language. */
extern const struct cause LISTENERS;

/* Adds the suspects that size alone would not find. */
bool run_detectors(struct namer *namer, struct suspects *suspects);

/* Gives one suspect its cause, if it has a known one, and perhaps a better holder. */
bool explain_suspect(struct namer *namer, struct suspect *suspect);

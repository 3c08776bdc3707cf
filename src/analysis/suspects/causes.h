/* Known ways to leak. Each language has a table of detectors, in its own folder. */
#pragma once

#include "analysis/suspects/suspects.h"

/* The one cause that is the same in every language. */
extern const struct cause LISTENERS;

/* Adds the suspects that size alone would not find. */
bool run_detectors(struct namer *namer, struct suspects *suspects);

/* Gives one suspect its cause, if it has a known one, and perhaps a better holder. */
bool explain_suspect(struct namer *namer, struct suspect *suspect);

/* Makes one suspect of some positions, whatever their size, and takes what they hold from the
 * others. The caller says more about it, and then adds it. */
bool name_certain_suspect(struct namer *namer, struct suspects *suspects, u32_array *positions,
                          const struct cause *cause, struct suspect *suspect);

/* Known ways to leak. A new one is a file and a row in causes.c. */
#pragma once

#include "analysis/suspects/suspects.h"

/* Adds the suspects that size alone would not find, and explains all that it can. */
bool find_causes(struct namer *namer, struct suspects *suspects);

/* Gives one suspect its cause, if it has a known one, and perhaps a better holder. */
bool explain_suspect(struct namer *namer, struct suspect *suspect);

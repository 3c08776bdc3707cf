/* Finding the javacore that was written with a dump. */
#pragma once

#include "base/source.h"

/* heapdump.DATE.TIME.PID.N.phd goes with javacore.DATE.TIME.PID.M.txt in the same archive or
 * folder. Of several, it is the one whose M is nearest to N, and then the later. A redacted copy's
 * has the copy's own name and JAVACORE_SUFFIX. */
bool javacore_find(const struct source *dump, struct neighbour *found);

bool is_javacore_name(const char *file_name);

/* Changes when that javacore appears, changes or goes. */
uint64_t javacore_fingerprint(const struct source *dump);

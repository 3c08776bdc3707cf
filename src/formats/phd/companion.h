/* Finding the javacore that was written with a dump. */
#pragma once

#include "base/source.h"

#include <limits.h>

struct javacore_path {
    char text[PATH_MAX];
    size_t file_name; /* where it begins in `text` */
};

/* heapdump.DATE.TIME.PID.N.phd goes with javacore.DATE.TIME.PID.M.txt in the same folder. Of
 * several, it is the one whose M is nearest to N, and then the later. */
bool javacore_find(const struct source *dump, struct javacore_path *path);

/* Fails unless it is a plain file: opening a pipe could wait for ever. */
bool javacore_open(struct source *source, const char *path, struct error *error);

/* Changes when that javacore appears, changes or goes. */
uint64_t javacore_fingerprint(const struct source *dump);

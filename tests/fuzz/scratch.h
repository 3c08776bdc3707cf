/* A folder for the files of one run, which is the current folder and has the cache. */
#pragma once

#include "targets.h"

/* It is removed at exit. */
void scratch_enter(void);
void scratch_leave(void);

/* From now on, no path in an input leads to a file outside it. Gives its real path. */
char *scratch_confine(void);

/* Returns the name. */
const char *scratch_write(const char *name, struct input input);

/* The caller frees the bytes. */
struct input read_whole_file(const char *path);

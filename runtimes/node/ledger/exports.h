/* Puts a hook in the place of a function that Node exports.
 *
 * A preloaded library cannot, since the program's own symbols come first. So this changes the
 * function's entry in Node's table of symbols, in memory. Whatever is loaded later finds the hook,
 * whether it is linked against the function or asks dlsym for it. */
#pragma once

#include <stdbool.h>

/* `real` is the address of a pointer to a function, which is set first. */
bool redirect_export(const char *name, void (*hook)(void), void *real);

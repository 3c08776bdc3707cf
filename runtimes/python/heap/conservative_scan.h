/* References that native code does not declare, guessed from the pointers that it has. A guess is
 * only ever made about a part of a count that nothing else explains. */
#pragma once

#include "python/heap/object_scan.h"

/* Marks the objects that some module's variable points at as IS_IN_VARIABLE. */
void guess_from_variables(struct object_scan *scan);

/* Counts what the structs of types with no tp_traverse point at, and puts the addresses of those
 * members in the table. False without memory. */
bool guess_from_structs(struct object_scan *scan, struct table *members);

/* Reports those of one object. */
void walk_guesses(struct walker *walker, PyObject *object, const struct layout *layout,
                  const struct table *members);

/* Choosing the object that a suspect is told by. It began as the place where its largest part piles
 * up, which may be a library's table, or one field of thousands of objects. The programmer knows it
 * by the container above that, and by the application's class in it. */
#pragma once

#include "analysis/suspects/anchors.h"

/* May shorten the suspect's path and holder, and sets its `payload`. */
bool choose_description(struct namer *namer, const struct weights *weights,
                        const struct surroundings *surroundings, struct suspect *suspect,
                        const struct anchor *anchor);

/* What frames hold: a thread's, a suspended generator's, and those that a traceback keeps. */
#pragma once

#include "python/heap/references.h"

/* Its references are roots. */
void walk_thread(struct walker *walker, PyThreadState *thread);

void walk_generator(struct walker *walker, PyGenObject *generator);
void walk_frame_object(struct walker *walker, PyFrameObject *object);
void walk_greenlet(struct walker *walker, PyObject *greenlet, const struct layout *layout);

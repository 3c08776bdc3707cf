/* Tells the references that native code has leaked from the thousands that it holds by design. */
#pragma once

#include "python/heap/object_scan.h"

/* Forgives what native code holds now. False without memory. */
bool baseline_take(void);

/* If no baseline has been taken, forgives what the interpreter's own variables point to. */
bool baseline_assume(struct object_scan *scan);

/* How many references to the object nothing in the graph accounts for; 1 if it is immortal. */
Py_ssize_t count_unexplained(struct object_scan *scan, PyObject *object);

/* How many of those are news. */
Py_ssize_t count_suspicious(PyObject *object, uint16_t marks, Py_ssize_t unexplained);

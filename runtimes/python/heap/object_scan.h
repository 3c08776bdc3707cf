/* Finds every object, and counts the references to each that other objects and frames have. What is
 * left of its count is held by native code. The caller has the GIL throughout. */
#pragma once

#include "python/heap/references.h"

/* Bits of an object's cell. Those above them are its count, until that overflows. */
enum mark {
    FOUND = 1,
    MISALIGNED = 2, /* it begins halfway through its cell */
    REACHED = 4,    /* from a module or a thread */
    IS_PART = 8,
    IS_GLOBALS = 16,
    IS_TEMPORARY = 32,   /* a running frame's stack seems to be all that holds it */
    IS_IN_VARIABLE = 64, /* of native code */
    ONE_REFERENCE = 128,
};

struct object_scan {
    struct walker walker;
    struct cells cells;
    struct table overflow;
    struct pointers waiting;
    struct pointers opaque;    /* objects whose layouts have an `opaque_size` */
    struct table thread_dicts; /* as a set: see `visit_thread_dicts` */
    uint16_t first_marks;
};

bool object_scan_prepare(void);

/* `scan` starts zeroed, but for its walker's `unsettled`. False without memory. */
bool object_scan_take(struct object_scan *scan);
void object_scan_free(struct object_scan *scan);

/* 0 if it is no object that was found. Any pointer will do. */
static inline uint16_t marks_of(struct object_scan *scan, const void *pointer)
{
    const uint16_t *cell = cell_at(&scan->cells, pointer, false);
    return cell && (uintptr_t)pointer % CELL_BYTES == (*cell & MISALIGNED ? CELL_BYTES / 2 : 0)
               ? *cell
               : 0;
}

static inline PyObject *object_in_cell(char *address, uint16_t cell)
{
    return (PyObject *)(address + (cell & MISALIGNED ? CELL_BYTES / 2 : 0));
}

Py_ssize_t object_scan_references_to(struct object_scan *scan, PyObject *object);

/* The threads of this interpreter that have run Python code, in turn. The first is after NULL. */
PyThreadState *next_thread(PyThreadState *thread);

/* Visits the modules in sys.modules. */
void walk_modules(struct walker *walker);

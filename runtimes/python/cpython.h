/* CPython's internals, under names that are the same from 3.11 to 3.14. The public API would
 * allocate a dict for each instance and an object for each frame that it is asked about. */
#pragma once

#define Py_BUILD_CORE_MODULE
#include <Python.h>

#define PYTHON_FROM(minor) (PY_MINOR_VERSION >= (minor))

#if !PYTHON_FROM(11) || PYTHON_FROM(15) || defined(Py_GIL_DISABLED)
#error "Holdfast needs CPython 3.11 to 3.14, with the GIL"
#endif

#include <internal/pycore_ceval.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#include <structmember.h>
#if PYTHON_FROM(14)
#include <internal/pycore_interpframe.h>
#endif

#include "common/macros.h"

#include <holdfast/probe.h>

static inline void release_object(PyObject *const *object)
{
    Py_XDECREF(*object);
}

#define OWNED SCOPED(release_object) PyObject

/* 3.11 has none by that name, but gives its constants a count that never runs out. */
static inline bool is_immortal(PyObject *object)
{
    return (size_t)Py_REFCNT(object) >= 1U << 29;
}

/* What may come before an object in its block: the collector's links, and two pointers. */
#define LARGEST_HEADER (sizeof(PyGC_Head) + 2 * sizeof(void *))

/* No real count is larger, and no pointer smaller. */
#define LARGEST_PLAUSIBLE_COUNT (1 << 21)

/* ---- Frames ---- */

typedef _PyInterpreterFrame frame_t;

/* What a frame has in a variable or on its stack. */
struct held {
    PyObject *object;
    bool is_counted;
};

#if PYTHON_FROM(14)
static inline struct held held_in(_PyStackRef slot)
{
    if (PyStackRef_IsNull(slot) || PyStackRef_IsTaggedInt(slot))
        return (struct held){0};
    return (struct held){PyStackRef_AsPyObjectBorrow(slot), PyStackRef_RefcountOnObject(slot)};
}
#else
static inline struct held held_in(void *slot)
{
    return (struct held){slot, true};
}
#endif

static inline struct held frame_function(const frame_t *frame)
{
#if PYTHON_FROM(12)
    return held_in(frame->f_funcobj);
#else
    return held_in(frame->f_func);
#endif
}

static inline PyCodeObject *frame_code(frame_t *frame)
{
#if PYTHON_FROM(13)
    return _PyFrame_GetCode(frame);
#else
    return frame->f_code;
#endif
}

/* The slots in use, variables included; -1 while only the interpreter's registers know. */
static inline int frame_height(const frame_t *frame)
{
#if PYTHON_FROM(14)
    return frame->stackpointer ? (int)(frame->stackpointer - frame->localsplus) : -1;
#else
    return frame->stacktop;
#endif
}

/* In bytes, as `dis` gives it. */
static inline int frame_location(frame_t *frame)
{
    return Py_MAX(_PyInterpreterFrame_LASTI(frame), 0) * (int)sizeof(_Py_CODEUNIT);
}

/* That frame, or the next that runs Python code. */
static inline frame_t *whole_frame(frame_t *frame)
{
    while (frame && _PyFrame_IsIncomplete(frame))
        frame = frame->previous;
    return frame;
}

static inline frame_t *top_frame(const PyThreadState *thread)
{
#if PYTHON_FROM(13)
    return whole_frame(thread->current_frame);
#else
    return whole_frame(thread->cframe->current_frame);
#endif
}

/* NULL if this thread does not hold the GIL. */
static inline PyThreadState *running_thread(void)
{
#if PYTHON_FROM(13)
    PyThreadState *thread = PyThreadState_GetUnchecked();
#else
    PyThreadState *thread = _PyThreadState_UncheckedGet();
#endif
    return thread && thread == PyGILState_GetThisThreadState() ? thread : NULL;
}

/* ---- Attributes ---- */

/* An instance has a dict, or values in the order of its class's shared keys, or neither. */
struct attributes {
    PyObject *dict;
    PyDictValues *values;
};

static inline struct attributes attributes_of(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (!(type->tp_flags & Py_TPFLAGS_MANAGED_DICT))
        return (struct attributes){type->tp_dictoffset ? *_PyObject_GetDictPtr(object) : NULL,
                                   NULL};
#if PYTHON_FROM(13)
    PyObject *dict = (PyObject *)_PyObject_ManagedDictPointer(object)->dict;
    bool is_inline =
        !dict && type->tp_flags & Py_TPFLAGS_INLINE_VALUES && _PyObject_InlineValues(object)->valid;
    return (struct attributes){dict, is_inline ? _PyObject_InlineValues(object) : NULL};
#elif PYTHON_FROM(12)
    PyDictOrValues either = *_PyObject_DictOrValuesPointer(object);
    return _PyDictOrValues_IsValues(either)
               ? (struct attributes){NULL, _PyDictOrValues_GetValues(either)}
               : (struct attributes){_PyDictOrValues_GetDict(either), NULL};
#else
    return (struct attributes){*_PyObject_ManagedDictPointer(object),
                               *_PyObject_ValuesPointer(object)};
#endif
}

static inline PyDictKeysObject *shared_keys(PyTypeObject *type)
{
    return type->tp_flags & Py_TPFLAGS_HEAPTYPE ? ((PyHeapTypeObject *)type)->ht_cached_keys : NULL;
}

/* How many of the values may be in use. */
static inline Py_ssize_t value_count(PyTypeObject *type, UNUSED const PyDictValues *values)
{
#if PYTHON_FROM(13)
    return Py_MIN(shared_keys(type)->dk_nentries, values->capacity);
#else
    return shared_keys(type)->dk_nentries;
#endif
}

/* The memory for values that an instance has beyond its type's size. Before 3.13 its capacity is
 * not kept, and is taken to be what a new instance would get. */
static inline size_t size_of_values(PyObject *object)
{
#if PYTHON_FROM(13)
    size_t count = Py_TYPE(object)->tp_flags & Py_TPFLAGS_INLINE_VALUES
                       ? _PyObject_InlineValues(object)->capacity
                       : 0;
    return count ? sizeof(void *) * (count + 1) + _Py_SIZE_ROUND_UP(count, sizeof(void *)) : 0;
#else
    if (!attributes_of(object).values)
        return 0;
    const PyDictKeysObject *keys = shared_keys(Py_TYPE(object));
    size_t count = (size_t)(keys->dk_nentries + keys->dk_usable);
    return sizeof(void *) * count + _Py_SIZE_ROUND_UP(count + 2, sizeof(void *));
#endif
}

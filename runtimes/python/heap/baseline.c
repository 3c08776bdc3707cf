#include "python/heap/baseline.h"

#include "python/modules.h"

#include "python/allocs/sampling.h"

static struct table forgiven;
static bool has_baseline;

Py_ssize_t count_unexplained(struct object_scan *scan, PyObject *object)
{
    return is_immortal(object) ? 1 : Py_REFCNT(object) - object_scan_references_to(scan, object);
}

static bool is_constant(PyObject *object)
{
    return PyUnicode_CheckExact(object) || PyLong_CheckExact(object) ||
           PyFloat_CheckExact(object) || PyTuple_CheckExact(object) || PySlice_Check(object) ||
           Py_IS_TYPE(object, &PyModuleDef_Type);
}

/* A running thread holds the method that it was started with. */
static bool starts_a_thread(PyObject *object)
{
    PyObject *function = PyMethod_Check(object) ? PyMethod_GET_FUNCTION(object) : NULL;
    return function && PyFunction_Check(function) &&
           PyUnicode_CompareWithASCIIString(((PyFunctionObject *)function)->func_qualname,
                                            "Thread._bootstrap") == 0;
}

/* The interpreter's caches and any extension's variables hold these. */
static bool is_held_by_design(PyObject *object, uint16_t marks)
{
    const PyTypeObject *type = Py_TYPE(object);
    return is_immortal(object) || marks & IS_GLOBALS ||
           (marks & IS_IN_VARIABLE && is_constant(object)) || object == Py_None ||
           object == Py_NotImplemented || object == Py_Ellipsis || PyBool_Check(object) ||
           PyType_Check(object) || PyModule_Check(object) || PyCode_Check(object) ||
           (PyUnicode_CheckExact(object) && PyUnicode_CHECK_INTERNED(object)) ||
           (PyCFunction_Check(object) && marks & REACHED) || type == &PyMethodDescr_Type ||
           type == &PyGetSetDescr_Type || type == &PyMemberDescr_Type ||
           type == &PyWrapperDescr_Type || type == &PyClassMethodDescr_Type ||
           type == &_PyWeakref_RefType || starts_a_thread(object);
}

Py_ssize_t count_suspicious(PyObject *object, uint16_t marks, Py_ssize_t unexplained)
{
    if (unexplained <= 0 || is_held_by_design(object, marks))
        return 0;
    return Py_MAX(unexplained - (Py_ssize_t)table_get(&forgiven, (uintptr_t)object), 0);
}

static bool forgive(void *context, char *address, uint16_t cell)
{
    PyObject *object = object_in_cell(address, cell);
    Py_ssize_t count = count_unexplained(context, object);
    if (count <= 0 || is_held_by_design(object, cell))
        return true;
    uintptr_t *place = table_place(&forgiven, (uintptr_t)object);
    if (place)
        *place = (uintptr_t)count;
    return place;
}

bool baseline_take(void)
{
    SCOPED(object_scan_free) struct object_scan scan = {0};
    table_free(&forgiven);
    has_baseline = true;
    sampling_pause();
    bool is_taken = object_scan_take(&scan) && cells_visit(&scan.cells, forgive, &scan);
    sampling_resume();
    return is_taken;
}

bool baseline_assume(struct object_scan *scan)
{
    struct variables range = variables_near((void *)PyLong_Type.tp_repr);
    for (void *const *word = range.begin; !has_baseline && word < range.end; word++) {
        if (!marks_of(scan, *word))
            continue;
        uintptr_t *place = table_place(&forgiven, (uintptr_t)*word);
        if (!place)
            return false;
        ++*place;
    }
    return true;
}

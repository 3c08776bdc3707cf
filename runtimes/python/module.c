/* holdfast._binding: what holdfast/__init__.py offers, and the hooks that it sets. */
#include "python/features.h"
#include "python/heap/baseline.h"
#include "python/heap/snapshot.h"
#include "python/ledger/audit.h"
#include "python/ledger/instances.h"
#include "python/recorder.h"

typedef struct {
    PyObject head;
    uint64_t serial; /* 0 if it watches nothing */
} Watch;

static PyObject *watch_enter(PyObject *self, UNUSED PyObject *nothing)
{
    const struct watch *watch = watch_numbered(((Watch *)self)->serial);
    if (watch && !watch->is_audited)
        watches_settle();
    return Py_NewRef(self);
}

static PyObject *watch_close(PyObject *self, UNUSED PyObject *arguments)
{
    struct watch *watch = watch_numbered(((Watch *)self)->serial);
    if (watch)
        watch_end(watch);
    Py_RETURN_NONE;
}

static PyTypeObject WATCH_TYPE = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "holdfast.Watch",
    .tp_basicsize = sizeof(Watch),
    .tp_doc = "A watch on one object's reference count. It holds no reference itself.",
    .tp_methods = (PyMethodDef[]){{"__enter__", watch_enter, METH_NOARGS, NULL},
                                  {"__exit__", watch_close, METH_VARARGS, NULL},
                                  {"close", watch_close, METH_NOARGS, "Ends the watch."},
                                  {0}},
};

static PyObject *watch(UNUSED PyObject *module, PyObject *object)
{
    if (is_immortal(object))
        return PyErr_Format(PyExc_ValueError,
                            "this %s is immortal, so its count means nothing; watch an object that "
                            "is made at run time",
                            Py_TYPE(object)->tp_name);
    bool is_recorded = recorder.recording && recorder.settings.refs;
    if (!is_recorded &&
        PyErr_WarnEx(PyExc_RuntimeWarning, "nothing is watched outside holdfast record --refs", 1))
        return NULL;
    Watch *made = PyObject_New(Watch, &WATCH_TYPE);
    if (!made)
        return NULL;
    made->serial = 0;
    if (!is_recorded || watch_of(object) || (made->serial = watch_begin(object, NULL)))
        return (PyObject *)made;
    Py_DECREF(made);
    return PyErr_Format(PyExc_RuntimeError, "%d objects are watched already, which is the limit",
                        MOST_WATCHES);
}

static PyObject *snapshot(UNUSED PyObject *module, PyObject *path)
{
    char name[PATH_MAX];
    PyObject *bytes = NULL;
    if (!PyUnicode_FSConverter(path, &bytes))
        return NULL;
    bool fits = snprintf(name, sizeof name, "%s", PyBytes_AS_STRING(bytes)) < PATH_MAX;
    Py_DECREF(bytes);
    errno = ENAMETOOLONG;
    hf_status status = fits ? snapshot_write(name, 0) : HF_IO_ERROR;
    if (status == HF_OK)
        Py_RETURN_NONE;
    if (status == HF_IO_ERROR)
        return PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path);
    return PyErr_Format(status == HF_NO_MEMORY ? PyExc_MemoryError : PyExc_ValueError,
                        "no snapshot was written: %s", hf_status_text(status));
}

static PyObject *baseline(UNUSED PyObject *module, UNUSED PyObject *nothing)
{
    return baseline_take() ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

/* A second import, in any interpreter, gets a copy of the module and skips PyInit__binding. */
static PyObject *require_main(UNUSED PyObject *module, UNUSED PyObject *nothing)
{
    if (PyInterpreterState_Get() != PyInterpreterState_Main())
        return PyErr_Format(PyExc_ImportError, "holdfast does not work in subinterpreters");
    Py_RETURN_NONE;
}

/* Once in a process, though the package may be imported again, even after Py_Finalize. */
static PyObject *start(UNUSED PyObject *module, UNUSED PyObject *nothing)
{
    static bool has_started;
    if (has_started)
        Py_RETURN_FALSE;
    has_started = true;
    features_start();
    return PyBool_FromLong(recorder.recording != NULL);
}

static PyObject *wants_types(UNUSED PyObject *module, UNUSED PyObject *nothing)
{
    return PyBool_FromLong(*recorder.settings.type);
}

#define HOOK(name, action)                                                   \
    static PyObject *name(UNUSED PyObject *module, UNUSED PyObject *nothing) \
    {                                                                        \
        action;                                                              \
        Py_RETURN_NONE;                                                      \
    }

HOOK(finish, features_finish())
HOOK(before_fork, features_before_fork())
HOOK(after_fork_in_parent, features_after_fork(false))
HOOK(after_fork_in_child, features_after_fork(true))
HOOK(after_extension, instances_find_types())

static struct PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT,
    .m_name = "holdfast._binding",
    .m_size = -1,
    .m_methods =
        (PyMethodDef[]){
            {"snapshot", snapshot, METH_O,
             "snapshot(path, /)\n--\n\nWrites the heap to a .hfr file, for holdfast leaks and the "
             "other commands."},
            {"baseline", baseline, METH_NOARGS,
             "baseline()\n--\n\nForgives the references that native code holds now, so that later "
             "snapshots report only new ones."},
            {"watch", watch, METH_O,
             "watch(object, /)\n--\n\nRecords each change of the object's reference count, under "
             "holdfast record --refs, until the result is closed."},
            {"require_main", require_main, METH_NOARGS, NULL},
            {"start", start, METH_NOARGS, NULL},
            {"wants_types", wants_types, METH_NOARGS, NULL},
            {"finish", finish, METH_NOARGS, NULL},
            {"before_fork", before_fork, METH_NOARGS, NULL},
            {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
            {"after_fork_in_child", after_fork_in_child, METH_NOARGS, NULL},
            {"after_extension", after_extension, METH_NOARGS, NULL},
            {0}},
};

PyMODINIT_FUNC PyInit__binding(void);

PyMODINIT_FUNC PyInit__binding(void)
{
    OWNED *is_main = require_main(NULL, NULL);
    if (!is_main)
        return NULL;
    PyObject *module = features_prepare() ? PyModule_Create(&MODULE) : NULL;
    if (module && PyModule_AddType(module, &WATCH_TYPE))
        Py_CLEAR(module);
    return module;
}

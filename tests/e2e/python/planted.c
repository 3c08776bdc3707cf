/* An extension with planted bugs, and correct code that looks like them. */
#include <Python.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define UNUSED __attribute__((unused))
#define FUNCTION(name)                                                       \
    __attribute__((noinline)) static PyObject *name(UNUSED PyObject *module, \
                                                    UNUSED PyObject *object)

static PyObject *stash[64];
static int stashed;

FUNCTION(drops_attribute)
{
    PyObject *value = PyObject_GetAttrString(object, "payload"); /* leaks the attribute */
    return value ? PyBool_FromLong(1) : NULL;
}

FUNCTION(careful_twin)
{
    PyObject *value = PyObject_GetAttrString(object, "payload");
    Py_XDECREF(value);
    return value ? PyBool_FromLong(1) : NULL;
}

FUNCTION(increments)
{
    Py_INCREF(object); /* leaks the argument */
    Py_RETURN_NONE;
}

FUNCTION(drops_result)
{
    return PyObject_CallNoArgs(object) ? PyBool_FromLong(1) : NULL;
}

FUNCTION(returns)
{
    return Py_NewRef(object);
}

FUNCTION(wraps)
{
    PyObject *list = PyList_New(1);
    if (list)
        PyList_SET_ITEM(list, 0, Py_NewRef(object));
    return list;
}

FUNCTION(appends)
{
    return PyList_Append(*(PyObject **)PyModule_GetState(module), object) ? NULL
                                                                          : PyBool_FromLong(1);
}

FUNCTION(keeps)
{
    stash[stashed++] = Py_NewRef(object);
    Py_RETURN_NONE;
}

FUNCTION(releases)
{
    Py_DECREF(stash[--stashed]);
    Py_RETURN_NONE;
}

FUNCTION(hands_back)
{
    return stash[--stashed];
}

FUNCTION(over_releases)
{
    Py_DECREF(object); /* was only borrowed */
    Py_RETURN_NONE;
}

FUNCTION(loses_bytes)
{
    return PyBytes_FromStringAndSize(NULL, PyLong_AsSsize_t(object)) ? PyBool_FromLong(1) : NULL;
}

/* It has no tp_traverse, which is allowed. */
typedef struct {
    PyObject head;
    PyObject *item;
} Box;

static void box_dealloc(PyObject *box)
{
    Py_DECREF(((Box *)box)->item);
    PyObject_Free(box);
}

static PyTypeObject BOX = {.ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "planted.Box",
                           .tp_basicsize = sizeof(Box),
                           .tp_dealloc = box_dealloc};

FUNCTION(boxes)
{
    Box *box = PyObject_New(Box, &BOX);
    if (box)
        box->item = Py_NewRef(object);
    return (PyObject *)box;
}

FUNCTION(loses_box)
{
    Box *box = PyObject_New(Box, &BOX); /* is never released */
    if (box)
        box->item = Py_NewRef(object);
    Py_RETURN_NONE;
}

/* As a container's profile does. */
FUNCTION(forbid_watchpoints)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return PyErr_SetFromErrno(PyExc_OSError);
    Py_RETURN_NONE;
}

#define METHOD(name)              \
    {                             \
#name, name, METH_O, NULL \
    }

static PyMethodDef METHODS[] = {METHOD(drops_attribute),
                                METHOD(careful_twin),
                                METHOD(increments),
                                METHOD(drops_result),
                                METHOD(returns),
                                METHOD(wraps),
                                METHOD(appends),
                                METHOD(keeps),
                                METHOD(releases),
                                METHOD(hands_back),
                                METHOD(over_releases),
                                METHOD(loses_bytes),
                                METHOD(boxes),
                                METHOD(loses_box),
                                METHOD(forbid_watchpoints),
                                {0}};

static struct PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "planted",
                                    .m_size = sizeof(PyObject *), .m_methods = METHODS};

PyMODINIT_FUNC PyInit_planted(void)
{
    PyObject *module = PyType_Ready(&BOX) ? NULL : PyModule_Create(&MODULE);
    PyObject *list = module ? *(PyObject **)PyModule_GetState(module) = PyList_New(0) : NULL;
    return list && !PyModule_AddObject(module, "appended", list) ? module : NULL;
}

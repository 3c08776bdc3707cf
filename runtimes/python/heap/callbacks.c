#include "python/heap/callbacks.h"

#include <internal/pycore_interp.h>
#include <signal.h>

static void report_root(struct walker *walker, const char *name, PyObject *target)
{
    report(walker, (struct reference){target, HF_ROOT_OTHER, .name = name});
}

/* The function takes a small int, of which there is only one each, and allocates nothing. */
static void walk_signal_handlers(struct walker *walker)
{
    PyObject *get = module_global("_signal", "getsignal");
    if (!get || !PyCFunction_Check(get) ||
        strcmp(((PyCFunctionObject *)get)->m_ml->ml_name, "getsignal") != 0)
        return;
    for (long number = 1; number <= SIGRTMAX; number++) {
        OWNED *argument = PyLong_FromLong(number);
        PyObject *handler = PyObject_CallOneArg(get, argument);
        if (!handler)
            PyErr_Clear();
        Py_XDECREF(handler);
        if (handler && PyCallable_Check(handler))
            report_root(walker, "signal.signal", handler);
    }
}

/* The interpreter's state may be laid out anew in a patch release. In any but the one that this was
 * built for, the callbacks seem to be held by native code. */
void walk_callbacks(struct walker *walker)
{
    const PyInterpreterState *interpreter = PyInterpreterState_Get();
    walk_signal_handlers(walker);
    if (Py_Version != PY_VERSION_HEX)
        return;
#if PYTHON_FROM(14)
    report_root(walker, "atexit.register", interpreter->atexit.callbacks);
#else
    for (int i = 0; i < interpreter->atexit.ncallbacks; i++) {
        if (!interpreter->atexit.callbacks[i])
            continue;
        report_root(walker, "atexit.register", interpreter->atexit.callbacks[i]->func);
        report_root(walker, "atexit.register", interpreter->atexit.callbacks[i]->args);
        report_root(walker, "atexit.register", interpreter->atexit.callbacks[i]->kwargs);
    }
#endif
    report_root(walker, "os.register_at_fork", interpreter->before_forkers);
    report_root(walker, "os.register_at_fork", interpreter->after_forkers_parent);
    report_root(walker, "os.register_at_fork", interpreter->after_forkers_child);
    report_root(walker, "sys.addaudithook", interpreter->audit_hooks);
}

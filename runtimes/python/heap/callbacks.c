#include "python/heap/callbacks.h"

#include <internal/pycore_interp.h>

static void report_root(struct walker *walker, const char *name, PyObject *target)
{
    report(walker, (struct reference){target, HF_ROOT_OTHER, .name = name});
}

/* The interpreter's state may be laid out anew in a patch release. In any but the one that this was
 * built for, the callbacks seem to be held by native code. */
void walk_callbacks(struct walker *walker)
{
    const PyInterpreterState *interpreter = PyInterpreterState_Get();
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

#include "python/hooks.h"

static Py_tracefunc profiler;
static Py_tracefunc tracer;
static const struct errand *waiting;

static int on_profile(PyObject *nothing, PyFrameObject *frame, int what, PyObject *argument)
{
    if (profiler)
        profiler(nothing, frame, what, argument);
    else
        PyEval_SetProfile(NULL, NULL);
    return 0;
}

static int on_trace(PyObject *nothing, PyFrameObject *frame, int what, PyObject *argument)
{
    if (tracer)
        tracer(nothing, frame, what, argument);
    if (what != PyTrace_LINE)
        return 0;
    const struct errand *errand = waiting;
    waiting = NULL;
    if (errand && errand->prepare())
        errand->finish();
    if (!tracer && !waiting)
        PyEval_SetTrace(NULL, NULL);
    return 0;
}

static bool install(PyThreadState *thread)
{
    if (profiler && !thread->c_profilefunc && _PyEval_SetProfile(thread, on_profile, NULL))
        PyErr_Clear();
#if !PYTHON_FROM(12)
    if (tracer && !thread->c_tracefunc && _PyEval_SetTrace(thread, on_trace, NULL))
        PyErr_Clear();
#endif
    return (!profiler || thread->c_profilefunc == on_profile) &&
           (!tracer || thread->c_tracefunc == on_trace);
}

/* A new thread's profile function, until its first call. */
static PyObject *greet_thread(UNUSED PyObject *self, UNUSED PyObject *arguments)
{
    PyEval_SetProfile(NULL, NULL);
    install(PyThreadState_Get());
    Py_RETURN_NONE;
}

static void greet_new_threads(void)
{
    static PyMethodDef GREETER = {"holdfast", greet_thread, METH_VARARGS, NULL};
    OWNED *threading = PyImport_ImportModule("threading");
    OWNED *current = threading ? PyObject_CallMethod(threading, "getprofile", NULL) : NULL;
    if (current == Py_None)
        Py_XDECREF(
            PyObject_CallMethod(threading, "setprofile", "N", PyCFunction_New(&GREETER, NULL)));
    PyErr_Clear();
}

static bool install_everywhere(void)
{
    bool installed = true;
    greet_new_threads();
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread;
         thread = PyThreadState_Next(thread))
        installed &= install(thread);
    return installed;
}

bool hooks_set_profile(Py_tracefunc function)
{
    profiler = function;
    return !function || install_everywhere();
}

bool hooks_set_trace(Py_tracefunc function)
{
    bool was_kept = !tracer || PyThreadState_Get()->c_tracefunc == on_trace;
    tracer = function;
    return function ? install_everywhere() : was_kept;
}

#if PYTHON_FROM(12)
static bool is_pending;

/* Before 3.14 a frame's stack can be read only from a trace function. */
static int run_pending(UNUSED void *nothing)
{
    const struct errand *errand = waiting;
    is_pending = false;
    waiting = NULL;
    if (!errand || !errand->prepare())
        return 0;
    if (PYTHON_FROM(14)) {
        errand->finish();
        return 0;
    }
    waiting = errand;
    if (!PyThreadState_Get()->c_tracefunc)
        PyEval_SetTrace(on_trace, NULL);
    return 0;
}

void hooks_run_soon(const struct errand *errand)
{
    const PyThreadState *thread = running_thread();
    waiting = errand;
    if (thread && !is_pending)
        is_pending = _PyEval_AddPendingCall(thread->interp, run_pending, NULL, 0) == 0;
}
#else
/* Here only the main thread runs pending calls, but a trace function costs nothing to set. */
void hooks_run_soon(const struct errand *errand)
{
    PyThreadState *thread = running_thread();
    waiting = errand;
    if (thread && !thread->c_tracefunc) {
        thread->c_tracefunc = on_trace;
        _PyThreadState_UpdateTracingState(thread);
    }
}
#endif

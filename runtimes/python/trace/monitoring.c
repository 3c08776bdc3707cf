/* Events from sys.monitoring, which stops asking about a place that is not traced. */
#include "python/trace/reports.h"

#if PYTHON_FROM(12)

#include "python/recorder.h"

#include <opcode.h>

/* Those below are for debuggers, coverage and profilers, and the one above for optimisers. */
#define FIRST_TOOL 3
#define LAST_TOOL 4

static PyObject *monitoring;
static PyObject *disable;
static int tool;

/* After the code object: a location or a line, and what the event adds. */
struct event {
    struct hf_symbol *method;
    frame_t *frame;
    PyObject *const *arguments;
};

static int number_at(struct event event, int index)
{
    return (int)PyLong_AsLong(event.arguments[index]);
}

/* Returns how many bytes of its caches follow, in `*skipped`. */
static int opcode_at(frame_t *frame, int location, int *skipped)
{
    OWNED *code = PyCode_GetCode(frame_code(frame));
    if (!code || location >= Py_SIZE(code)) {
        PyErr_Clear();
        return CACHE;
    }
    const uint8_t *bytes = (uint8_t *)PyBytes_AS_STRING(code) + location;
    for (*skipped = 0; location + 2 + *skipped < Py_SIZE(code) && bytes[2 + *skipped] == CACHE;)
        *skipped += 2;
    return *bytes;
}

static void on_entry(struct event event)
{
    report_entry(event.method);
}

static void on_return(struct event event)
{
    report_exit(event.method, event.arguments[1]);
}

static void on_unwind(struct event event)
{
    report_unwind(event.method, event.frame, event.arguments[1]);
}

static void on_line(struct event event)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_MOVED, event.method);
    notice.line = number_at(event, 0);
    report_at(notice, event.frame);
}

static void report_branch(struct event event, bool is_taken)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_BRANCHED, event.method);
    notice.location = number_at(event, 0);
    notice.offset = is_taken ? number_at(event, 1) - notice.location : 0;
    report_at(notice, event.frame);
}

#if PYTHON_FROM(14)
static void on_branch_left(struct event event)
{
    report_branch(event, false);
}

static void on_branch_right(struct event event)
{
    report_branch(event, true);
}
#else
static void on_branch(struct event event)
{
    int skipped = 0;
    opcode_at(event.frame, number_at(event, 0), &skipped);
    report_branch(event, number_at(event, 1) != number_at(event, 0) + 2 + skipped);
}
#endif

static void on_call(struct event event)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_INVOKED, event.method);
    notice.member = symbol_of_callable(event.arguments[1]);
    report_at(notice, event.frame);
}

static void on_raise(struct event event)
{
    const PyTracebackObject *traceback =
        (PyTracebackObject *)((PyBaseExceptionObject *)event.arguments[1])->traceback;
    report_raise(event.method, event.frame, event.arguments[1], !traceback || !traceback->tb_next);
}

static void on_reraise(struct event event)
{
    report_raise(event.method, event.frame, event.arguments[1], false);
}

/* The compiler adds handlers of its own, which only tidy up. The first instruction has no line. */
static void on_handled(struct event event)
{
    if (opcode_at(event.frame, number_at(event, 0), &(int){0}) == PUSH_EXC_INFO)
        report_catch(event.method, event.frame, number_at(event, 0) + 2, event.arguments[1]);
}

static struct handler {
    PyMethodDef callback; /* under the event's name */
    void (*handle)(struct event event);
    uint32_t wanted_for;
    bool can_be_disabled;
} handlers[] = {
    {{.ml_name = "PY_START"}, on_entry, TRACE_CALLS, true},
    {{.ml_name = "PY_RESUME"}, on_entry, TRACE_CALLS, true},
    {{.ml_name = "PY_THROW"}, on_entry, TRACE_CALLS, false},
    {{.ml_name = "PY_RETURN"}, on_return, TRACE_CALLS, true},
    {{.ml_name = "PY_YIELD"}, on_return, TRACE_CALLS, true},
    {{.ml_name = "PY_UNWIND"}, on_unwind, TRACE_CALLS, false},
    {{.ml_name = "LINE"}, on_line, TRACE_LINES, true},
#if PYTHON_FROM(14)
    {{.ml_name = "BRANCH_LEFT"}, on_branch_left, TRACE_BRANCHES, true},
    {{.ml_name = "BRANCH_RIGHT"}, on_branch_right, TRACE_BRANCHES, true},
#else
    {{.ml_name = "BRANCH"}, on_branch, TRACE_BRANCHES, true},
#endif
    {{.ml_name = "CALL"}, on_call, TRACE_INVOKES, true},
    {{.ml_name = "RAISE"}, on_raise, TRACE_EXCEPTIONS, false},
    {{.ml_name = "RERAISE"}, on_reraise, TRACE_EXCEPTIONS, false},
    {{.ml_name = "EXCEPTION_HANDLED"}, on_handled, TRACE_EXCEPTIONS, false},
};

/* Its `self` is the handler's index. */
static PyObject *on_event(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    const struct handler *handler = &handlers[_PyLong_CompactValue((PyLongObject *)self)];
    frame_t *frame = top_frame(PyThreadState_Get());
    if (!frame || count < 2 || (PyObject *)frame_code(frame) != arguments[0])
        Py_RETURN_NONE;
    struct hf_symbol *method = traced_symbol(frame);
    if (method)
        handler->handle((struct event){method, frame, arguments + 1});
    return Py_NewRef(method || !handler->can_be_disabled ? Py_None : disable);
}

static bool succeeded(PyObject *result)
{
    Py_XDECREF(result);
    PyErr_Clear();
    return result;
}

static bool register_handlers(long *mask)
{
    OWNED *events = PyObject_GetAttrString(monitoring, "events");
    for (size_t i = 0; events && i < Py_ARRAY_LENGTH(handlers); i++) {
        PyMethodDef *callback = &handlers[i].callback;
        if (!((recorder.settings.events | TRACE_CALLS) & handlers[i].wanted_for))
            continue;
        callback->ml_meth = (PyCFunction)(void (*)(void))on_event;
        callback->ml_flags = METH_FASTCALL;
        OWNED *bit = PyObject_GetAttrString(events, callback->ml_name);
        OWNED *index = PyLong_FromSize_t(i);
        if (!bit || !index ||
            !succeeded(PyObject_CallMethod(monitoring, "register_callback", "iON", tool, bit,
                                           PyCFunction_New(callback, index))))
            return false;
        *mask |= PyLong_AsLong(bit);
    }
    return events;
}

static bool claim_tool(void)
{
    monitoring = Py_XNewRef(PySys_GetObject("monitoring"));
    if (!monitoring || !(disable = PyObject_GetAttrString(monitoring, "DISABLE")))
        return false;
    for (tool = LAST_TOOL; tool >= FIRST_TOOL; tool--)
        if (succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "holdfast")))
            return true;
    return false;
}

const char *hooks_for_tracing(bool on)
{
    long mask = 0;
    bool ready = on ? claim_tool() && register_handlers(&mask) : tool >= FIRST_TOOL;
    return ready && succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool, mask))
               ? NULL
               : HOOKS_TAKEN;
}

#endif

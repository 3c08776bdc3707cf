/* Events from 3.11's profile and trace functions. */
#include "python/trace/reports.h"

#if !PYTHON_FROM(12)

#include "python/hooks.h"
#include "python/recorder.h"

/* The frame that an exception has reached, and that catches it if it goes on to another line. */
static _Thread_local const PyFrameObject *troubled;

static int on_profile(UNUSED PyObject *nothing, PyFrameObject *frame, int what, PyObject *result)
{
    struct hf_symbol *method =
        what == PyTrace_CALL || what == PyTrace_RETURN ? traced_symbol(frame->f_frame) : NULL;
    if (method && what == PyTrace_CALL)
        report_entry(method);
    else if (method && result)
        report_exit(method, result);
    else if (method)
        report_unwind(method, frame->f_frame, NULL);
    return 0;
}

static int on_trace(UNUSED PyObject *nothing, PyFrameObject *frame, int what, PyObject *argument)
{
    uint32_t events = recorder.settings.events;
    struct hf_symbol *method = traced_symbol(frame->f_frame);
    if (frame == troubled && what != PyTrace_EXCEPTION) {
        if (what == PyTrace_LINE || (what == PyTrace_RETURN && argument))
            report_catch(method, frame->f_frame, HF_UNKNOWN, NULL);
        troubled = NULL;
    }
    if (what == PyTrace_EXCEPTION && events & TRACE_EXCEPTIONS) {
        const PyTracebackObject *traceback = (PyTracebackObject *)PyTuple_GET_ITEM(argument, 2);
        troubled = frame;
        if (method)
            report_raise(method, frame->f_frame, PyTuple_GET_ITEM(argument, 1),
                         !PyTraceBack_Check(traceback) || !traceback->tb_next);
    }
    if (method && what == PyTrace_LINE && events & TRACE_LINES)
        report_at((struct hf_notice)HF_NOTICE_INIT(HF_MOVED, method), frame->f_frame);
    return 0;
}

bool hooks_for_tracing(bool on)
{
    bool wants_more = on && recorder.settings.events & (TRACE_LINES | TRACE_EXCEPTIONS);
    bool is_intact = hooks_are_intact();
    bool profiles = hooks_set_profile(FOR_TRACER, on ? on_profile : NULL);
    return hooks_set_trace(wants_more ? on_trace : NULL) && profiles && is_intact;
}

#endif

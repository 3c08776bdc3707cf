/* Events on 3.11. Calls come from its hook for evaluating frames, which unlike a profile function
 * makes no frame objects and leaves code specialised. The rest come from a trace function. */
#include "python/trace/reports.h"

#if !PYTHON_FROM(12)

#include "common/own_stack.h"
#include "python/hooks.h"
#include "python/recorder.h"

#define SUSPENDS (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)

static _PyFrameEvalFunction next_evaluator;
static bool has_overflowed;

/* The frame that an exception has reached, and that catches it if it goes on to another line. */
static _Thread_local const PyFrameObject *troubled;

/* With the hook, each Python call takes C stack too. Below this address half of that is used. */
static uintptr_t stack_floor(void)
{
    static QUICK_THREAD_LOCAL uintptr_t floor;
    if (!floor) {
        struct stack_extent stack = own_stack_extent();
        floor = stack.size ? stack.low + stack.size / 2 : 1;
    }
    return floor;
}

static PyObject *evaluate(PyThreadState *thread, frame_t *frame, int is_throwing)
{
    if ((uintptr_t)__builtin_frame_address(0) < stack_floor()) {
        has_overflowed = true;
        _PyInterpreterState_SetEvalFrameFunc(thread->interp, next_evaluator);
        PyObject *result = next_evaluator(thread, frame, is_throwing);
        if (hub)
            _PyInterpreterState_SetEvalFrameFunc(thread->interp, evaluate);
        return result;
    }
    /* Such a function's own call only makes the generator. */
    bool is_making = frame->f_code->co_flags & SUSPENDS && frame->owner != FRAME_OWNED_BY_GENERATOR;
    struct hf_symbol *method = is_making ? NULL : traced_symbol(frame);
    if (!method)
        return next_evaluator(thread, frame, is_throwing);
    report_entry(method);
    PyObject *result = next_evaluator(thread, frame, is_throwing);
    PyObject *exception = thread->curexc_value;
    if (result)
        report_exit(method, result);
    else
        report_unwind(method, frame,
                      exception && PyExceptionInstance_Check(exception) ? exception : NULL);
    return result;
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

const char *hooks_for_tracing(bool on)
{
    PyInterpreterState *interpreter = PyInterpreterState_Get();
    _PyFrameEvalFunction current = _PyInterpreterState_GetEvalFrameFunc(interpreter);
    bool wants_more = on && recorder.settings.events & (TRACE_LINES | TRACE_EXCEPTIONS);
    if (on)
        next_evaluator = current;
    if (on || current == evaluate)
        _PyInterpreterState_SetEvalFrameFunc(interpreter, on ? evaluate : next_evaluator);
    if (has_overflowed)
        return "calls are missing from a recursion that took half of a thread's stack";
    return hooks_set_trace(wants_more ? on_trace : NULL) && (on || current == evaluate)
               ? NULL
               : HOOKS_TAKEN;
}

#endif

#include "python/heap/frames.h"

static void report_held(struct walker *walker, struct held held, struct reference reference)
{
    reference.target = held.object;
    reference.traits |= held.is_counted ? 0 : UNCOUNTED;
    report(walker, reference);
}

/* What is not a variable is a reference of kind `rest`. */
static void walk_frame(struct walker *walker, frame_t *frame, int depth, hf_kind rest)
{
    PyCodeObject *code = frame_code(frame);
    bool has_own_locals = frame->f_locals != frame->f_globals;
    report_held(walker, frame_function(frame),
                (struct reference){.kind = rest, .name = "function"});
    report(walker, (struct reference){(PyObject *)code, rest, .name = "code"});
    report(walker, (struct reference){(PyObject *)frame->frame_obj, rest, .name = "frame"});
    if (walker->on_frame)
        walker->on_frame(walker, frame, depth);
    report(walker, (struct reference){frame->f_locals, HF_ROOT_STACK_LOCAL,
                                      has_own_locals ? 0 : UNSPOKEN, .name = "locals()"});
    int height = frame == walker->unsettled ? -1 : frame_height(frame);
    for (int i = 0; i < (height < 0 ? code->co_nlocalsplus : height); i++) {
        PyObject *name =
            i < code->co_nlocalsplus ? PyTuple_GET_ITEM(code->co_localsplusnames, i) : NULL;
        report_held(walker, held_in(frame->localsplus[i]),
                    (struct reference){.kind = HF_ROOT_STACK_LOCAL, .key = name, i + 1});
    }
    for (int i = 0; height < 0 && walker->on_doubtful && i < code->co_stacksize; i++)
        walker->on_doubtful(walker, held_in(frame->localsplus[code->co_nlocalsplus + i]).object);
}

void walk_thread(struct walker *walker, PyThreadState *thread)
{
    const struct {
        const char *name;
        PyObject *target;
    } own[] = {
        {"exception being handled", thread->exc_state.exc_value},
#if PYTHON_FROM(12)
        {"exception being raised", thread->current_exception},
#else
        {"exception being raised", thread->curexc_value},
        {"traceback", thread->curexc_traceback},
#endif
#if PYTHON_FROM(13)
        {"key of threading.local", thread->threading_local_key},
        {"sentinel of threading.local", thread->threading_local_sentinel},
#endif
        {"thread's dict", thread->dict},
        {"context", thread->context},
        {"trace function", thread->c_traceobj},
        {"profile function", thread->c_profileobj},
        {"async generator hook", thread->async_gen_firstiter},
        {"async generator hook", thread->async_gen_finalizer},
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(own); i++)
        report(walker,
               (struct reference){own[i].target, HF_ROOT_STACK_LOCAL,
                                  own[i].target == Py_None ? UNSPOKEN : 0, .name = own[i].name});
    int depth = 0;
    for (frame_t *frame = top_frame(thread); frame; frame = whole_frame(frame->previous))
        walk_frame(walker, frame, depth++, HF_ROOT_OTHER);
}

void walk_generator(struct walker *walker, PyGenObject *generator)
{
    report_internal(walker, "name", generator->gi_name);
    report_internal(walker, "qualname", generator->gi_qualname);
    /* A plain generator leaves it unset. */
    if (!PyGen_CheckExact((PyObject *)generator))
        report_internal(walker, "origin", generator->gi_origin_or_finalizer);
    report_internal(walker, "exception being handled", generator->gi_exc_state.exc_value);
    /* The frame of one that is running is on a thread's stack. */
    if (generator->gi_frame_state < FRAME_EXECUTING)
        walk_frame(walker, (frame_t *)&generator->gi_iframe, 0, HF_REF_INTERNAL);
}

void walk_frame_object(struct walker *walker, PyFrameObject *object)
{
    report(walker, (struct reference){(PyObject *)object->f_back, HF_REF_FIELD, .name = "f_back"});
    report(walker, (struct reference){object->f_trace, HF_REF_FIELD, .name = "f_trace"});
#if PYTHON_FROM(13)
    report_internal(walker, "extra locals", object->f_extra_locals);
    report_internal(walker, "locals", object->f_locals_cache);
#endif
    if (object->f_frame->owner == FRAME_OWNED_BY_FRAME_OBJECT)
        walk_frame(walker, object->f_frame, 0, HF_REF_INTERNAL);
}

/* One that is running has no top frame, since its frames are its thread's. The getter only takes a
 * reference, which is given back before anything is counted. */
void walk_greenlet(struct walker *walker, PyObject *greenlet, const struct layout *layout)
{
    PyObject *top = layout->top_frame && ((struct greenlet *)greenlet)->state
                        ? layout->top_frame(greenlet, NULL)
                        : NULL;
    frame_t *frame = top && PyFrame_Check(top) ? ((PyFrameObject *)top)->f_frame : NULL;
    Py_XDECREF(top);
    if (!frame || frame->owner == FRAME_OWNED_BY_FRAME_OBJECT)
        return;
    for (int depth = 0; (frame = whole_frame(frame)); frame = frame->previous)
        walk_frame(walker, frame, depth++, HF_REF_INTERNAL);
}

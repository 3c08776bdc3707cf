#include "python/trace/reports.h"

#include "common/notes.h"
#include "python/names.h"

#include <pthread.h>

hf_hub *hub;

static pthread_key_t strand_key;
static QUICK_THREAD_LOCAL hf_strand *strand;
static _Thread_local struct hf_value in_flight;

static void close_strand(void *own)
{
    strand = NULL;
    hf_strand_close(own);
}

bool reports_prepare(void)
{
    return pthread_key_create(&strand_key, close_strand) == 0;
}

static hf_strand *own_strand(void)
{
    if (strand)
        return strand;
    const PyThreadState *thread = PyThreadState_Get();
    name_buffer name;
    struct hf_thread described = {sizeof described, (int64_t)thread->native_thread_id, 0,
                                  thread_name(thread, name)};
    if (hf_strand_open(hub, &described, NULL, &strand) == HF_OK)
        pthread_setspecific(strand_key, strand);
    return strand;
}

void report_entry(struct hf_symbol *method)
{
    hf_dispatch_entry(own_strand(), method);
}

void report_exit(struct hf_symbol *method, PyObject *result)
{
    struct hf_value value = {HF_OBJECT, .object = result == Py_None ? 0 : UNIDENTIFIED};
    int overflow = 0;
    if (PyFloat_CheckExact(result))
        value = (struct hf_value){HF_DOUBLE, .real = PyFloat_AS_DOUBLE(result)};
    else if (PyLong_CheckExact(result) || PyBool_Check(result))
        value = (struct hf_value){PyBool_Check(result) ? HF_BOOLEAN : HF_LONG,
                                  .integer = PyLong_AsLongLongAndOverflow(result, &overflow)};
    if (overflow)
        value = (struct hf_value){HF_OBJECT, .object = UNIDENTIFIED};
    hf_dispatch_exit(own_strand(), method, value.type, value.object);
}

void report_at(struct hf_notice notice, frame_t *frame)
{
    notice.location = notice.location < 0 ? frame_location(frame) : notice.location;
    if (notice.line < 0)
        notice.line = PyCode_Addr2Line(frame_code(frame), (int)notice.location);
    hf_dispatch(own_strand(), &notice);
}

static struct hf_value describe_exception(PyObject *exception)
{
    return exception ? (struct hf_value){HF_OBJECT, .object = (uintptr_t)exception,
                                         symbol_of_type(Py_TYPE(exception)), NULL}
                     : in_flight;
}

void report_unwind(struct hf_symbol *method, frame_t *frame, PyObject *exception)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_UNWOUND, method);
    notice.value = describe_exception(exception);
    report_at(notice, frame);
}

void report_catch(struct hf_symbol *method, frame_t *frame, int location, PyObject *exception)
{
    struct hf_notice notice = HF_NOTICE_INIT(HF_CAUGHT, method);
    notice.location = location;
    notice.value = describe_exception(exception);
    in_flight = (struct hf_value){0};
    if (method)
        report_at(notice, frame);
}

void report_raise(struct hf_symbol *method, frame_t *frame, PyObject *exception, bool is_fresh)
{
    if (!is_fresh && in_flight.object == (uintptr_t)exception)
        return;
    struct hf_notice notice = HF_NOTICE_INIT(HF_THROWN, method);
    notice.value = in_flight = describe_exception(exception);
    report_at(notice, frame);
}

#include "python/recorder.h"

#include "python/names.h"

#define USUAL_DEPTH 32

struct recorder recorder;

const char *runtime_name(void)
{
    static char name[32];
    snprintf(name, sizeof name, "CPython %lu.%lu.%lu", Py_Version >> 24, Py_Version >> 16 & 0xff,
             Py_Version >> 8 & 0xff);
    return name;
}

void warn(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "holdfast: %s\n", text);
}

size_t intern_sites(frame_t *frame, const char *(*name_of_module)(PyObject *globals),
                    struct hf_site sites[FULL_DEPTH])
{
    size_t most = recorder.settings.full_stacks ? FULL_DEPTH : USUAL_DEPTH;
    size_t depth = 0;
    for (; frame && depth < most; frame = whole_frame(frame->previous), depth++) {
        PyCodeObject *code = frame_code(frame);
        name_buffer name, file;
        sites[depth] = (struct hf_site){0, PyCode_Addr2Line(code, frame_location(frame)),
                                        frame_location(frame)};
        hf_intern_method(recorder.recording, name_of_module(frame->f_globals),
                         text_of(code->co_qualname, name), text_of(code->co_filename, file),
                         &sites[depth].method);
    }
    return depth;
}

static const char *name_under_gil(PyObject *globals)
{
    static name_buffer buffer;
    return text_of(module_name(globals), buffer);
}

hf_stack intern_stack(void *const *addresses, size_t count)
{
    struct hf_site sites[FULL_DEPTH];
    const PyThreadState *thread = running_thread();
    size_t depth = intern_sites(thread ? top_frame(thread) : NULL, name_under_gil, sites);
    hf_stack stack = 0;
    hf_intern_stack(recorder.recording, addresses, count, sites, depth, &stack);
    return stack;
}

#include "python/heap/describe.h"

/* As sys.getsizeof() has it, but for values kept outside a dict. */
static int64_t size_of(PyObject *object, PyCFunction measure)
{
    PyTypeObject *type = Py_TYPE(object);
    if (PyType_Check(object) && !(((PyTypeObject *)object)->tp_flags & Py_TPFLAGS_HEAPTYPE))
        return sizeof(PyTypeObject);
    OWNED *measured = measure ? measure(object, NULL) : NULL;
    int64_t size = measured ? PyLong_AsLongLong(measured) : -1;
    if (measure && size < 0)
        PyErr_Clear();
    if (size < 0)
        size = type->tp_basicsize +
               (type->tp_itemsize ? type->tp_itemsize * labs(Py_SIZE(object)) : 0);
    return size + (int64_t)(_PyType_PreHeaderSize(type) + size_of_values(object));
}

static int64_t size_of_part(PyObject *part, struct layouts *layouts)
{
    const struct layout *layout = part ? layout_of(layouts, Py_TYPE(part)) : NULL;
    return layout ? size_of(part, layout->measure) : 0;
}

/* What it has allocated, and its `__sizeof__` leaves out. */
static int64_t unreported_size(PyObject *object, const struct layout *layout)
{
    if (layout->contents == HAS_STRING_IO)
        return (int64_t)(((struct string_io *)object)->capacity * sizeof(Py_UCS4));
    const struct c_data *data = (struct c_data *)object;
    return layout->contents == HAS_C_DATA && data->owns_memory &&
                   (size_t)(data->memory - (char *)object) >= (size_t)layout->type->tp_basicsize
               ? data->size
               : 0;
}

static int64_t length_of(PyObject *object, const struct layout *layout)
{
    if (layout->contents == HAS_DICT)
        return PyDict_GET_SIZE(object);
    if (layout->contents == HAS_SET)
        return PySet_GET_SIZE(object);
    bool has_items = layout->contents == HAS_LIST || layout->contents == HAS_TUPLE ||
                     PyBytes_CheckExact(object) || PyByteArray_CheckExact(object);
    return has_items ? Py_SIZE(object) : HF_UNKNOWN;
}

static void name_by_code(const PyCodeObject *code, struct wording *wording,
                         struct hf_object *described)
{
    described->name = text_of(code->co_qualname, wording->name);
    described->file = text_of(code->co_filename, wording->file);
    described->line = code->co_firstlineno;
}

static void name_by_globals(PyObject *dict, struct wording *wording, struct hf_object *described)
{
    described->name = text_of(module_name(dict), wording->name);
    described->file = text_of(module_file(dict), wording->file);
}

void describe_object(PyObject *object, struct layouts *layouts, const struct layout *layout,
                     struct wording *wording, struct hf_object *described)
{
    struct parts parts = parts_of(object, layout);
    described->class_id = (uintptr_t)layout->type;
    described->class_name = layout->name;
    described->role = layout->role;
    described->length = length_of(object, layout);
    described->bytes = size_of(object, layout->measure) + size_of_part(parts.dict, layouts) +
                       size_of_part(parts.closure, layouts) +
                       size_of_part(parts.defaults, layouts) + size_of_part(parts.buffer, layouts) +
                       unreported_size(object, layout);
    if (layout->contents == HAS_TYPE)
        described->name = type_name((PyTypeObject *)object, wording->name);
    else if (layout->contents == HAS_MODULE)
        name_by_globals(PyModule_GetDict(object), wording, described);
    else if (layout->contents == HAS_FUNCTION)
        name_by_code((PyCodeObject *)PyFunction_GET_CODE(object), wording, described);
    else if (layout->contents == HAS_CODE)
        name_by_code((PyCodeObject *)object, wording, described);
    else if (PyCFunction_Check(object))
        described->name = ((PyCFunctionObject *)object)->m_ml->ml_name;
}

void describe_globals(PyObject *dict, struct wording *wording, struct hf_object *described)
{
    described->class_id = 0;
    described->class_name = "globals";
    described->role = HF_ROLE_MODULE;
    name_by_globals(dict, wording, described);
}

static void report_number(PyObject *object, hf_sink *sink)
{
    struct hf_field field = HF_FIELD_INIT;
    int overflow = 0;
    field.name = "value";
    field.type = PyBool_Check(object) ? HF_BOOLEAN : PyLong_Check(object) ? HF_LONG : HF_DOUBLE;
    if (field.type == HF_DOUBLE)
        field.real = PyFloat_AS_DOUBLE(object);
    else
        field.integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow)
        hf_report_field(sink, &field);
}

void report_figure(hf_sink *sink, const char *name, int64_t value)
{
    struct hf_field field = HF_FIELD_INIT;
    field.name = name;
    field.integer = value;
    hf_report_field(sink, &field);
}

/* NumPy 2 moved the member, so its type is asked where it is. */
static Py_ssize_t item_size(const struct numpy_array *array)
{
    for (PyTypeObject *type = Py_TYPE((PyObject *)array->element); type; type = type->tp_base)
        for (PyMemberDef *member = type->tp_members; member && member->name; member++)
            if (strcmp(member->name, "itemsize") == 0) {
                const void *size = (char *)array->element + member->offset;
                return member->type == T_INT ? *(const int *)size : *(const Py_ssize_t *)size;
            }
    return 1;
}

/* A view's `__sizeof__` says nothing of how much it shows. */
static void report_extent(PyObject *object, const struct layout *layout, hf_sink *sink)
{
    const struct numpy_array *array = (struct numpy_array *)object;
    if (PyMemoryView_Check(object)) {
        report_figure(sink, "nbytes", PyMemoryView_GET_BUFFER(object)->len);
    } else if (layout->contents == HAS_ARRAY) {
        if (array->base)
            report_figure(sink, "nbytes", numpy_length(array) * item_size(array));
        for (int i = 0; i < array->dimension_count; i++) {
            char name[24];
            snprintf(name, sizeof name, "shape[%d]", i);
            report_figure(sink, name, array->dimensions[i]);
        }
    }
}

void report_value(PyObject *object, const struct layout *layout, struct wording *wording,
                  hf_sink *sink)
{
    bool whole = true;
    if (PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object)) {
        hf_report_string(sink, PyUnicode_DATA(object), (size_t)PyUnicode_GET_LENGTH(object), true);
    } else if (PyUnicode_CheckExact(object)) {
        size_t size = encode_text(object, wording->string, sizeof wording->string, &whole);
        hf_report_string(sink, wording->string, size, whole);
    } else if (PyLong_CheckExact(object) || PyBool_Check(object) || PyFloat_CheckExact(object)) {
        report_number(object, sink);
    } else if (PyBytes_CheckExact(object)) {
        hf_report_array(sink, HF_BYTE, PyBytes_AS_STRING(object), (size_t)Py_SIZE(object));
    } else if (PyByteArray_CheckExact(object)) {
        hf_report_array(sink, HF_BYTE, PyByteArray_AS_STRING(object), (size_t)Py_SIZE(object));
    } else if (layout->contents == HAS_COMPRESSOR || layout->contents == HAS_DECOMPRESSOR) {
        report_figure(sink, "open", ((struct zlib_object *)object)->state != NULL);
    } else {
        report_extent(object, layout, sink);
    }
}

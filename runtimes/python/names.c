#include "python/names.h"

#include "python/recorder.h"

static struct {
    PyObject *name;
    PyObject *file;
    PyObject *module;
    PyObject *threading;
    PyObject *active;
} words;

bool names_prepare(void)
{
    return (words.name = PyUnicode_InternFromString("__name__")) &&
           (words.file = PyUnicode_InternFromString("__file__")) &&
           (words.module = PyUnicode_InternFromString("__module__")) &&
           (words.threading = PyUnicode_InternFromString("threading")) &&
           (words.active = PyUnicode_InternFromString("_active"));
}

/* Python's own encoder would keep its result in the string. */
size_t encode_text(PyObject *string, char *bytes, size_t most, bool *whole)
{
    static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    size_t size = 0;
    Py_ssize_t next = 0;
    for (; next < PyUnicode_GET_LENGTH(string); next++) {
        Py_UCS4 code = PyUnicode_READ_CHAR(string, next);
        unsigned more = (unsigned)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        if (size + more >= most)
            break;
        bytes[size++] = (char)(LEADS[more] | code >> 6 * more);
        while (more--)
            bytes[size++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *whole = next == PyUnicode_GET_LENGTH(string);
    return size;
}

const char *text_of(PyObject *string, name_buffer buffer)
{
    if (!string || !PyUnicode_Check(string))
        return NULL;
    if (PyUnicode_IS_COMPACT_ASCII(string) && PyUnicode_GET_LENGTH(string) < LONGEST_NAME)
        return PyUnicode_DATA(string);
    buffer[encode_text(string, buffer, LONGEST_NAME - 1, &(bool){0})] = '\0';
    return buffer;
}

static PyObject *item_of(PyObject *dict, PyObject *word)
{
    return dict && PyDict_Check(dict) ? PyDict_GetItem(dict, word) : NULL;
}

PyObject *module_name(PyObject *globals)
{
    return item_of(globals, words.name);
}

PyObject *module_file(PyObject *globals)
{
    return item_of(globals, words.file);
}

const char *type_name(PyTypeObject *type, name_buffer buffer)
{
    name_buffer module_text, own_text;
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE))
        return type->tp_name;
    const char *module = text_of(item_of(type->tp_dict, words.module), module_text);
    const char *own = text_of(((PyHeapTypeObject *)type)->ht_qualname, own_text);
    bool is_bare = !module || strcmp(module, "builtins") == 0;
    snprintf(buffer, LONGEST_NAME, "%.200s%s%.300s", is_bare ? "" : module, is_bare ? "" : ".",
             own ? own : type->tp_name);
    return buffer;
}

static PyObject *thread_object(const PyThreadState *thread)
{
    PyObject *module = item_of(PySys_GetObject("modules"), words.threading);
    PyObject *active =
        module && PyModule_Check(module) ? item_of(PyModule_GetDict(module), words.active) : NULL;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; active && PyDict_Next(active, &at, &key, &value);)
        if (PyLong_CheckExact(key) && PyLong_AsUnsignedLongMask(key) == thread->thread_id)
            return value;
    return NULL;
}

static PyObject *entry_named(PyObject *dict, const char *name)
{
    PyObject *key, *value;
    for (Py_ssize_t at = 0; dict && PyDict_Next(dict, &at, &key, &value);)
        if (PyUnicode_Check(key) && PyUnicode_CompareWithASCIIString(key, name) == 0)
            return value;
    return NULL;
}

PyObject *module_global(const char *module_name, const char *name)
{
    PyObject *module = entry_named(PySys_GetObject("modules"), module_name);
    return module && PyModule_Check(module) ? entry_named(PyModule_GetDict(module), name) : NULL;
}

static PyObject *stored_attribute(PyObject *object, const char *name)
{
    struct attributes attributes = attributes_of(object);
    if (attributes.dict)
        return entry_named(attributes.dict, name);
    PyTypeObject *type = Py_TYPE(object);
    for (Py_ssize_t i = 0; attributes.values && i < value_count(type, attributes.values); i++)
        if (PyUnicode_CompareWithASCIIString(DK_UNICODE_ENTRIES(shared_keys(type))[i].me_key,
                                             name) == 0)
            return attributes.values->values[i];
    return NULL;
}

const char *thread_name(const PyThreadState *thread, name_buffer buffer)
{
    PyObject *object = thread_object(thread);
    if (object)
        return text_of(stored_attribute(object, "_name"), buffer);
    return thread->native_thread_id == (unsigned long)program_id() ? "MainThread" : NULL;
}

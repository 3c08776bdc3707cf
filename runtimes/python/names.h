/* What things are called, found without allocating or running Python code. */
#pragma once

#include "python/cpython.h"

#define LONGEST_NAME 512

typedef char name_buffer[LONGEST_NAME];

bool names_prepare(void);

/* The string's own bytes if they are ASCII, or else as much as fits in the buffer, as UTF-8. NULL
 * if `string` is NULL or no str. */
const char *text_of(PyObject *string, name_buffer buffer);

/* Returns how many bytes it wrote, and leaves `*whole` false if they were not all. */
size_t encode_text(PyObject *string, char *bytes, size_t most, bool *whole);

/* The `__name__` and the `__file__` in a module's globals, or NULL. */
PyObject *module_name(PyObject *globals);
PyObject *module_file(PyObject *globals);

/* A global of a module that has been imported; NULL if there is none. */
PyObject *module_global(const char *module_name, const char *name);

/* With its module, unless that is builtins. */
const char *type_name(PyTypeObject *type, name_buffer buffer);

/* NULL if it has none. */
const char *thread_name(const PyThreadState *thread, name_buffer buffer);

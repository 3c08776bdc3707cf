/* What to call a sampled block, in place of a class. */
#pragma once

#include "python/names.h"

#define BUFFER_NAME "(buffers)"

/* The class of the object in a block from PyObject_Malloc, which may be dead already but is not yet
 * freed. The block may as well hold text or a table. The caller has the GIL. */
const char *name_python_block(const char *block, size_t size, name_buffer buffer);

/* By the package or library that called malloc. */
const char *name_native_block(const void *caller, name_buffer buffer);

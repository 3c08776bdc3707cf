/* Python's heap, described to the probe. */
#pragma once

#include "python/cpython.h"

/* To a file of its own, or to `fd` if `path` is NULL. The caller has the GIL. HF_IO_ERROR leaves
 * the cause in errno. */
hf_status snapshot_write(const char *path, int fd);

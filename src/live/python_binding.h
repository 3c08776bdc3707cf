/* Finds the build of Python's binding that suits a process, or builds it. */
#pragma once

#include "live/process_image.h"
#include "live/snapshot_job.h"

/* As PY_VERSION_HEX, or 0 before 3.11. */
uint32_t python_version(const struct process_image *image);

/* Fails, and says what is supported, unless the binding can work in that interpreter. */
bool check_python(const struct process *process, const struct process_image *image,
                  struct error *error);

/* Gives the binding as a sealed file in memory, which any process may be handed and can load. */
bool python_binding_open(const struct process *process, const struct process_image *image,
                         struct progress *progress, int *fd, struct error *error);

/* For a binding that the process's loader has refused, for that reason. Always false. */
bool fail_binding_refused(const struct process *process, const char *reason, struct error *error);

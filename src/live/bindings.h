/* The files that go into other processes: the agents, the bindings and the injected pages. Each has
 * a name such as "python/copier.bin". The usual build has them on disk (bindings.c), and the
 * portable one carries them inside itself, once for each C library (portable/bindings.c). */
#pragma once

#include "live/process.h"

#define OCAML_BINDING_FILE "libholdfast-ocaml.so"

bool binding_exists(const char *name);

/* Opens the build that suits the process. The name may be a glob. -1 leaves the cause in errno,
 * which is ENOENT if there is none. */
int binding_open(const char *name, const struct process *process);

/* Where a file or folder is on disk. A carried one is there only while it is laid out. */
bool binding_locate(const char *name, char path[PATH_MAX]);

/* Has them all on disk, for a program that is about to be started and will write `output`. That
 * lasts until we have gone, and so has every process with their paths in its environment. */
bool bindings_lay_out(const char *program, const char *output, struct error *error);

/* Removes them at once, unless such a process is left. */
void bindings_clear_away(void);

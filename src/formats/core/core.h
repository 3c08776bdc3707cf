/* A JVM's core file. It is converted to what `snapshot` would have written, an HPROF dump and its
 * companion, and the source then reads as an archive of those two. */
#pragma once

#include "base/source.h"

#define CORE_DUMP_NAME "(core).hprof"

/* Whether the bytes begin a core of any program. */
bool is_elf_core(const uint8_t *head, size_t size);

/* `source` is unpacked, and `copy_fd` is an empty file, for `source_adopt_members`. `symbols` is a
 * further folder in which to look for the JVM's files, or NULL. */
bool core_convert(const struct source *source, const char *symbols, int copy_fd, struct work *work,
                  struct error *error);

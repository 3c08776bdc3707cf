/* The JVM writes gzip as many small members, which can be inflated on all cores. */
#pragma once

#include "base/source.h"

/* Does what `source_unpack` does, and sets `*done`, if the file is made so. If it turns out not to
 * be, or is damaged, or the copy cannot be written, `*done` stays false and the copy empty. Fails
 * only for lack of memory. */
bool unpack_gzip_members(struct source *source, int copy_fd, struct work *work, bool *done,
                         struct error *error);

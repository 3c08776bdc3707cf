/* Files that people mistake for heap dumps, and heap dumps that Holdfast does not read. Each is
 * told by its first bytes, so that the error can say what it is and what to do. */
#pragma once

#include "base/source.h"

/* For a file that is no heap dump: what it seems to be, and what to do instead; or NULL. */
const char *foreign_file_advice(const struct source *source);

/* Whether JSON is of a kind that `foreign_file_advice` knows, such as a CPU profile. */
bool is_other_json(const uint8_t *head, size_t size);

/* Whether it is a dump that another tool reads, or a javacore. */
bool foreign_file_is_dump(const struct source *source);

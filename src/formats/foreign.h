#pragma once

#include "base/source.h"

/* For a file that is no heap dump: what it seems to be, and what to do instead. */
const char *foreign_file_advice(const struct source *source);

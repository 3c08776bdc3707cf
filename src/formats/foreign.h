#pragma once

#include "base/common.h"

/* For a file that is no heap dump: what it seems to be, and what to do instead. */
const char *foreign_file_advice(const uint8_t *head, size_t size);

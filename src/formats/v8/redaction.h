/* Writing a V8 snapshot's copy without the program's data. */
#pragma once

#include "formats/format.h"

bool v8_redact(const struct heap *heap, const struct read_options *options,
               struct redaction *redaction, struct work *work, struct error *error);

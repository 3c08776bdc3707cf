#pragma once

#include "formats/format.h"

extern const struct format HFR_FORMAT;

/* For any recording, such as the one beside an HPROF dump. The source is unpacked. */
bool hfr_write_redacted(const struct source *source, struct redaction *redaction,
                        struct writer *writer, struct error *error);

bool hfr_redact(const struct heap *heap, const struct read_options *options,
                struct redaction *redaction, struct work *work, struct error *error);

/* The file that `holdfast snapshot` leaves beside a dump: the names of locals, and the stacks that
 * made global references and sampled objects. */
#pragma once

#include "formats/hprof/reading.h"

bool hprof_find_companion(const struct source *dump, struct neighbour *found);
uint64_t hprof_companion_fingerprint(const struct source *dump);
bool hprof_may_be_companion(const char *file_name);

/* Once the sizes are known. A companion that is damaged, or another dump's, only gets a warning. */
bool hprof_apply_companion(struct reading *reading, struct error *error);

/* Writes the companion of the dump's redacted copy, if the dump has one. */
bool hprof_redact_companion(const struct heap *heap, struct redaction *redaction, struct work *work,
                            struct error *error);

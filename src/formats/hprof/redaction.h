/* Redacting an HPROF file. The copy has every record at its old offset, and begins as all zeros;
 * only what is understood is written into it. So the same sizes are worked out from both, and any
 * part can be written on any core. */
#pragma once

#include "formats/hprof/catalog.h"
#include "formats/hprof/state.h"

/* Ends a record that the file's end cut short, whose place in the copy ends at `end`. Zeros there
 * would be read as padding, and the copy would seem to be cut earlier. */
static inline bool hprof_end_cut_record(struct writer *writer, uint64_t end, struct error *error)
{
    return writer_offset(writer) == end ||
           (writer_seek(writer, end - 1, error) && writer_add(writer, "\xff", 1, error));
}

/* Copies the segments of the heap's dump, and adds the ids of the names that they use to `names`.
 */
bool hprof_redact_segments(const struct heap *heap, const struct catalog *catalog,
                           const struct kept *kept, struct redaction *redaction, struct map *names,
                           struct work *work, struct error *error);

/* Copies the whole file, with all its dumps. */
bool hprof_redact(const struct heap *heap, const struct read_options *options,
                  struct redaction *redaction, struct work *work, struct error *error);

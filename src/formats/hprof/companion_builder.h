/* Writes the file beside a dump. It takes the probe, so a build without live support has none. */
#pragma once

#include "base/error.h"
#include "formats/hprof/companion_layout.h"
#include "hotspot/hprof_writer.h"
#include "hotspot/named_locals.h"

#include <holdfast/probe.h>

struct companion_builder {
    hf_recording *out;
    hf_status status;              /* the first failure */
    uint64_t local[LOCAL_COLUMNS]; /* the next one */
    uint64_t local_count, named_count;
};

/* The file must not exist. `builder` starts zeroed. */
bool companion_begin(struct companion_builder *builder, const char *path, uint64_t fingerprint,
                     struct error *error);
bool companion_finish(struct companion_builder *builder, struct error *error);
void companion_builder_free(struct companion_builder *builder);

/* Keeps the first failure for `companion_finish`. */
void companion_check(struct companion_builder *builder, hf_status status);

void companion_add_event(struct companion_builder *builder, const char *name,
                         const struct hf_column *columns, const uint64_t *values, size_t count);

/* The JVM's. The file's own header has that of the process that wrote it. */
void companion_add_command(struct companion_builder *builder, const char *line);

/* A local is in the method and at the place that were set last. */
void companion_set_method(struct companion_builder *builder, const char *class_name,
                          const char *name);
void companion_set_place(struct companion_builder *builder, int64_t line, uint64_t location,
                         uint64_t slot, const char *variable);
void companion_add_local(struct companion_builder *builder, int64_t thread, uint64_t depth,
                         uint64_t size);

/* Gives `take` the bytes of a companion with the locals that marking found. */
bool companion_stream(const struct marking *marking, uint64_t fingerprint, byte_taker *take,
                      void *context, struct error *error);

/* A local_visitor that does all three. */
void companion_add_named_local(void *builder, const struct named_local *local);

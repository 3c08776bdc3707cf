/* The files of a JVM's snapshot whose bytes pass through us: the dump, and the companion beside it.
 */
#pragma once

#include "base/os.h"
#include "formats/hprof/companion_layout.h"
#include "live/shared_folder.h"
#include "live/snapshot_job.h"
#include "live/snapshot_sink.h"

struct jvm_output {
    const struct snapshot_options *options;
    struct snapshot_sink sink;
    uint8_t head[FINGERPRINTED_SIZE];
    size_t head_size;
    struct temporary_folder folder;
    struct short_path companion; /* where to write it, once that has begun */
};

#define JVM_OUTPUT_CLOSED            \
    {                                \
        .sink = SNAPSHOT_SINK_CLOSED \
    }

/* Fails unless `folder` has room for a dump of `bytes`, or the options force it. */
bool check_dump_space(const struct snapshot_options *options, uint64_t bytes, const char *folder,
                      const char *spoken, struct error *error);

/* The same, for the output's own folder. */
bool check_output_space(const struct snapshot_options *options, uint64_t bytes,
                        struct error *error);

/* `bytes` is about how large the dump will be. */
bool jvm_output_open(struct jvm_output *output, const struct snapshot_options *options,
                     uint64_t bytes, struct error *error);
bool jvm_output_write(struct jvm_output *output, const uint8_t *bytes, size_t size,
                      struct error *error);

/* Standard output has no place for one, and `result` then gets a warning. */
bool companion_has_place(const struct snapshot_options *options, struct snapshot_result *result);
bool jvm_output_begin_companion(struct jvm_output *output, struct error *error);

static inline uint64_t jvm_output_fingerprint(const struct jvm_output *output)
{
    return head_fingerprint(output->head, output->head_size);
}

/* The companion too, if `result` says that there is one. */
bool jvm_output_publish(struct jvm_output *output, struct snapshot_result *result,
                        struct error *error);
void jvm_output_free(struct jvm_output *output);

/* The top level of an HPROF file: names, loaded classes, stack traces, and where the segments of
 * the chosen heap dump lie. Segments are stepped over, not read. */
#pragma once

#include "base/map.h"
#include "base/progress.h"
#include "base/source.h"
#include "base/text.h"
#include "hotspot/hprof_tags.h"

struct segment {
    uint64_t offset;
    uint64_t end;
    bool cut; /* the file ends inside it, perhaps in the middle of a sub-record */
};

struct stack_frame {
    uint64_t method_id;
    uint64_t signature_id;
    uint64_t file_id;
    uint32_t class_serial;
    int32_t line;
};

struct loaded_class {
    uint64_t id;
    uint64_t name_id;
};

struct catalog {
    char version[8];
    uint32_t id_size;
    uint64_t time; /* milliseconds since 1970 */

    uint32_t dump; /* the chosen one, from 1 */
    uint32_t dump_count;
    ARRAY(struct segment) segments;
    bool truncated;
    uint64_t missing_bytes; /* at least */

    struct map string_at; /* by id, into `strings`, where a 32-bit length precedes the bytes */
    u8_array strings;
    struct map class_by_id;
    struct map class_by_serial;
    ARRAY(struct loaded_class) classes;
    struct map frame_by_id;
    ARRAY(struct stack_frame) frames;
    struct map trace_by_serial; /* into `traces`, where a count precedes the frame ids */
    u64_array traces;
};

/* `dump` counts from 1; 0 chooses the last. */
bool catalog_read(struct catalog *catalog, const struct source *source, uint32_t dump,
                  struct progress *progress, struct error *error);
bool hprof_find_end(const struct source *source, uint64_t *end, struct error *error);

void catalog_free(struct catalog *catalog);

/* Each appends nothing if the id is unknown. Class names come out as in source: `byte[]`. */
void catalog_add_string(const struct catalog *catalog, uint64_t id, struct text *text);
void catalog_add_class_name(const struct catalog *catalog, uint64_t name_id, struct text *text);

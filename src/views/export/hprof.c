/* A JVM's heap as a plain HPROF file and its companion. A core has been converted to those by the
 * time that it is open, so this only copies. */
#include "formats/hprof/hprof.h"
#include "formats/hprof/companion.h"
#include "views/export/parts.h"

static bool copy_source(const struct source *source, FILE *out, struct error *error)
{
    SCOPED_ARRAY u8_array piece = {0};
    if (!array_resize(&piece, MIB, error))
        return false;
    for (uint64_t done = 0, size; done < source->size && !ferror(out); done += size) {
        size = MIN(source->size - done, piece.count);
        if (!source_read(source, done, piece.at, size, error))
            return false;
        fwrite(piece.at, 1, size, out);
    }
    return true;
}

bool export_hprof(struct answer *answer, FILE *out)
{
    const struct input_file *file = answer->snapshot->file;
    return file->format == &HPROF_FORMAT
               ? copy_source(&file->source, out, answer->error)
               : fail(answer->error, "%s: --format hprof converts a JVM's core, and this is %s",
                      file->source.name, file->format->title);
}

bool has_hprof_companion(const struct answer *answer)
{
    return hprof_find_companion(&answer->snapshot->file->source, &(struct neighbour){0});
}

bool export_hprof_companion(struct answer *answer, FILE *out)
{
    SCOPED(source_close) struct source source = {0};
    struct neighbour companion = {0};
    hprof_find_companion(&answer->snapshot->file->source, &companion);
    return neighbour_open(&source, &companion, answer->error) &&
           source_unpack_to_scratch(&source, NULL, answer->work, answer->error) &&
           copy_source(&source, out, answer->error);
}

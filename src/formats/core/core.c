#include "formats/core/core.h"

#include "base/private_file.h"
#include "base/quantity.h"
#include "formats/core/jvm_files.h"
#include "formats/core/stopped_jvm.h"
#include "formats/hprof/companion_builder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define CUT_ADVICE \
    "Copy it again, or if it was written so, raise `ulimit -c` and check the disk's space"

struct conversion {
    const struct source *source;
    int copy_fd;
    struct progress *progress;
    struct error *error;
    struct elf_core core;
    struct jvm_files files;
    struct stopped_jvm jvm;
    uint64_t size; /* of the copy so far */
    uint64_t fingerprint;
};

static void conversion_free(struct conversion **conversion)
{
    if (!*conversion)
        return;
    stopped_jvm_free(&(*conversion)->jvm);
    jvm_files_close(&(*conversion)->files);
    elf_core_free(&(*conversion)->core);
    free(*conversion);
}

static bool append(void *context, const uint8_t *bytes, size_t size)
{
    struct conversion *conversion = context;
    if (!conversion->size)
        conversion->fingerprint = head_fingerprint(bytes, size);
    progress_advance(conversion->progress, size);
    conversion->size += size;
    return write_fully(conversion->copy_fd, bytes, size, conversion->size - size) ||
           fail_as(conversion->error, ERROR_IO, "cannot keep a temporary copy of its heap: %s",
                   strerror(errno));
}

/* A cut, or a file that is missing, explains any other failure. */
static bool explain(const struct conversion *conversion, struct error *error)
{
    const char *name = conversion->source->name;
    struct error cause = *error;
    if (cause.code == ERROR_FAILED && conversion->core.missing_bytes)
        return fail(error,
                    "%s: the core is cut short after %s, and the %s that are missing have the "
                    "JVM's own tables. " CUT_ADVICE,
                    name, readable_size(conversion->source->size).text,
                    readable_size(conversion->core.missing_bytes).text);
    if (cause.code == ERROR_FAILED && *conversion->files.lacking)
        return fail(error,
                    "%s: the core needs %.500s, and this machine has none of the same build. Copy "
                    "the JDK here, and give its folder with --symbols",
                    name, conversion->files.lacking);
    return fail_as(error, cause.code, "%s: the JVM in this core cannot be read: %.700s", name,
                   cause.message);
}

static bool find_objects(struct conversion *conversion, const char *symbols, struct error *error)
{
    struct elf_core *core = &conversion->core;
    struct stopped_jvm *jvm = &conversion->jvm;
    if (!elf_core_read(core, conversion->source, error) ||
        !array_append(&jvm->paged.pieces, core->pieces.at, core->pieces.count, error) ||
        !jvm_files_open(&conversion->files, core, symbols, &jvm->paged, error))
        return false;
    if (!conversion->files.library && core->files.count)
        return fail(
            error,
            "%s: this is a core of %s, which is not a HotSpot JVM. Holdfast reads only those; "
            "open a .NET program's with `dotnet-dump analyze`",
            conversion->source->name, *core->program ? core->program : "a program");
    bool found =
        (conversion->files.library || fail(error, "it does not say which files were mapped")) &&
        stopped_jvm_open(jvm, conversion->files.library, error) &&
        stopped_jvm_mark(jvm, core->threads.at, core->threads.count, error);
    if (!found || (*jvm->partial && *conversion->files.lacking && !fail(error, "it is partial")))
        return explain(conversion, error);
    /* The stacks come last in a core, and one that is lost is not noticed. */
    if (core->missing_bytes)
        snprintf(jvm->partial, sizeof jvm->partial,
                 "the core is cut short, and %s of it are missing",
                 readable_size(core->missing_bytes).text);
    return true;
}

bool core_convert(const struct source *source, const char *symbols, int copy_fd, struct work *work,
                  struct error *error)
{
    SCOPED(conversion_free) struct conversion *conversion = malloc(sizeof *conversion);
    if (!conversion)
        return fail_memory(error);
    *conversion =
        (struct conversion){source, copy_fd, &work->progress, error, .jvm = STOPPED_JVM_EMPTY};
    progress_begin(&work->progress, "finding the core's objects", 0);
    if (!find_objects(conversion, symbols, error))
        return false;
    progress_begin(&work->progress, "converting the core", conversion->jvm.marking.dump_bytes);
    if (!stopped_jvm_write(&conversion->jvm,
                           (struct hprof_output){conversion, append, .origin = "a core file"},
                           error))
        return explain(conversion, error);
    struct archive_member members[] = {
        {0, conversion->size, FILE_DUMP, CORE_DUMP_NAME},
        {conversion->size, 0, FILE_COMPANION, CORE_DUMP_NAME COMPANION_SUFFIX}};
    if (!companion_stream(&conversion->jvm.marking, conversion->fingerprint, append, conversion,
                          error))
        return false;
    members[1].size = conversion->size - members[1].offset;
    return source_check_unchanged(source, error) &&
           (write_member_list(copy_fd, conversion->size, members, members[1].size ? 2 : 1, "") ||
            fail_as(error, ERROR_IO, "%s: cannot keep a temporary copy of its heap: %s",
                    source->name, strerror(errno)));
}

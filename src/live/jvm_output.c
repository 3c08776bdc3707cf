#include "live/jvm_output.h"

#include "base/descriptor.h"
#include "base/quantity.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#define USUAL_COMPRESSION 3
#define COMPANION_NAME "dump" COMPANION_SUFFIX

bool check_dump_space(const struct snapshot_options *options, uint64_t bytes, const char *folder,
                      const char *spoken, struct error *error)
{
    uint64_t wanted = bytes / (options->gzip ? USUAL_COMPRESSION : 1);
    struct statvfs disk;
    return options->force || statvfs(folder, &disk) != 0 ||
           disk.f_bavail * disk.f_frsize >= wanted ||
           fail(error,
                "the dump may take %s, and %s has only %s of free space. Make room, %sor add "
                "--force to try anyway",
                readable_size(wanted).text, spoken,
                readable_size(disk.f_bavail * disk.f_frsize).text,
                options->gzip ? "" : "add --gzip, ");
}

bool check_output_space(const struct snapshot_options *options, uint64_t bytes, struct error *error)
{
    char folder[PATH_MAX];
    folder_of(options->output.path, folder);
    return destination_is_stream(&options->output) ||
           check_dump_space(options, bytes, folder,
                            strcmp(folder, ".") == 0 ? "this folder" : folder, error);
}

bool jvm_output_open(struct jvm_output *output, const struct snapshot_options *options,
                     uint64_t bytes, struct error *error)
{
    output->options = options;
    progress_begin(options->progress, "writing the dump", bytes);
    return check_output_space(options, bytes, error) &&
           snapshot_sink_open(&output->sink, &options->output, options->gzip, error);
}

bool jvm_output_write(struct jvm_output *output, const uint8_t *bytes, size_t size,
                      struct error *error)
{
    size_t more = MIN(size, sizeof output->head - output->head_size);
    memcpy(output->head + output->head_size, bytes, more);
    output->head_size += more;
    progress_advance(output->options->progress, size);
    return snapshot_goes_on(output->options, error) &&
           snapshot_sink_write(&output->sink, bytes, size, error);
}

bool companion_has_place(const struct snapshot_options *options, struct snapshot_result *result)
{
    return !destination_is_stream(&options->output) ||
           fail(&result->warning,
                "standard output has only the plain dump, without the names of locals");
}

bool jvm_output_begin_companion(struct jvm_output *output, struct error *error)
{
    char folder[PATH_MAX];
    folder_of(output->options->output.path, folder);
    SCOPED_DESCRIPTOR int parent = open(folder, O_PATH | O_CLOEXEC);
    if (!temporary_folder_create(&output->folder, parent, PRIVATE_FILE_PREFIX))
        return fail(error, "cannot make a folder in %s: %s", folder, strerror(errno));
    output->companion = path_through(output->folder.fd, COMPANION_NAME);
    return true;
}

bool jvm_output_publish(struct jvm_output *output, struct snapshot_result *result,
                        struct error *error)
{
    SCOPED_TEXT struct text companion = {0};
    text_printf(&companion, "%s" COMPANION_SUFFIX, output->options->output.path);
    if (!text_check(&companion, error) || !snapshot_sink_publish(&output->sink, error))
        return false;
    result->bytes = output->sink.bytes;
    return !result->has_companion || rename(output->companion.text, text_string(&companion)) == 0 ||
           fail(error, "%s: %s", text_string(&companion), strerror(errno));
}

void jvm_output_free(struct jvm_output *output)
{
    snapshot_sink_close(&output->sink);
    temporary_folder_close(&output->folder);
}

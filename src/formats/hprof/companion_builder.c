#include "formats/hprof/companion_builder.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "base/temporary_folder.h"

#include <fcntl.h>

bool companion_begin(struct companion_builder *builder, const char *path, uint64_t fingerprint,
                     struct error *error)
{
    struct hf_recording_options options = {sizeof options, path, .language = "java",
                                           .memory_limit = 256 * MIB};
    if (hf_recording_open(&options, &builder->out) != HF_OK)
        return fail(error, "its file cannot be made: %s", strerror(errno));
    companion_add_event(builder, COMPANION_DUMP, &(struct hf_column){"fingerprint", HF_AS_UNSIGNED},
                        &fingerprint, 1);
    return true;
}

void companion_builder_free(struct companion_builder *builder)
{
    companion_check(builder, hf_recording_close(builder->out));
    builder->out = NULL;
}

bool companion_finish(struct companion_builder *builder, struct error *error)
{
    companion_builder_free(builder);
    return builder->status == HF_OK ||
           fail(error, "its file cannot be written: %s", hf_status_text(builder->status));
}

void companion_check(struct companion_builder *builder, hf_status status)
{
    builder->status = builder->status == HF_OK ? status : builder->status;
}

void companion_add_event(struct companion_builder *builder, const char *name,
                         const struct hf_column *columns, const uint64_t *values, size_t count)
{
    hf_event event = 0;
    companion_check(builder, hf_intern_event(builder->out, name, columns, count, &event));
    companion_check(builder, hf_record(builder->out, event, values, count));
}

void companion_add_command(struct companion_builder *builder, const char *line)
{
    static const struct hf_column COLUMNS[] = {{"line", HF_AS_NAME}};
    hf_name name = 0;
    companion_check(builder, hf_intern_name(builder->out, line, &name));
    companion_add_event(builder, COMPANION_COMMAND, COLUMNS, &(uint64_t){name}, 1);
}

void companion_set_method(struct companion_builder *builder, const char *class_name,
                          const char *name)
{
    hf_method method = 0;
    companion_check(builder, hf_intern_method(builder->out, class_name, name, NULL, &method));
    builder->local[LOCAL_METHOD] = method;
}

void companion_set_place(struct companion_builder *builder, int64_t line, uint64_t location,
                         uint64_t slot, const char *variable)
{
    hf_name name = 0;
    companion_check(builder, hf_intern_name(builder->out, variable, &name));
    builder->local[LOCAL_LINE] = (uint64_t)MAX(line, 0);
    builder->local[LOCAL_LOCATION] = location;
    builder->local[LOCAL_SLOT] = slot;
    builder->local[LOCAL_VARIABLE] = name;
}

void companion_add_local(struct companion_builder *builder, int64_t thread, uint64_t depth,
                         uint64_t size)
{
    static const struct hf_column COLUMNS[LOCAL_COLUMNS] = {
        {"thread", HF_AS_SIGNED}, {"depth", HF_AS_UNSIGNED}, {"size", HF_AS_UNSIGNED},
        {"method", HF_AS_METHOD}, {"line", HF_AS_UNSIGNED},  {"location", HF_AS_UNSIGNED},
        {"slot", HF_AS_UNSIGNED}, {"variable", HF_AS_NAME}};
    builder->local[LOCAL_THREAD] = (uint64_t)thread;
    builder->local[LOCAL_DEPTH] = depth;
    builder->local[LOCAL_SIZE] = size;
    companion_add_event(builder, COMPANION_LOCAL, COLUMNS, builder->local, LOCAL_COLUMNS);
    builder->local_count++;
    builder->named_count += builder->local[LOCAL_VARIABLE] != 0;
}

void companion_add_named_local(void *builder, const struct named_local *local)
{
    if (local->has_new_method)
        companion_set_method(builder, local->class_name, local->method_name);
    companion_set_place(builder, local->line, local->location, local->slot, local->variable);
    companion_add_local(builder, local->thread, local->depth, local->size);
}

/* The probe writes only to a file with a name. */
bool companion_stream(const struct marking *marking, uint64_t fingerprint, byte_taker *take,
                      void *context, struct error *error)
{
    SCOPED(temporary_folder_close) struct temporary_folder folder = {0};
    SCOPED(companion_builder_free) struct companion_builder builder = {0};
    SCOPED_DESCRIPTOR int parent = open(scratch_folder(), O_PATH | O_CLOEXEC);
    if (!temporary_folder_create(&folder, parent, PRIVATE_FILE_PREFIX))
        return fail(error, "cannot make a folder in %s: %s; set TMPDIR to another",
                    scratch_folder(), strerror(errno));
    struct short_path path = path_through(folder.fd, "core" COMPANION_SUFFIX);
    if (!companion_begin(&builder, path.text, fingerprint, error))
        return false;
    visit_named_locals(marking, companion_add_named_local, &builder);
    if (!companion_finish(&builder, error))
        return false;
    SCOPED_DESCRIPTOR int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    uint8_t piece[64 * KIB];
    ssize_t size;
    while ((size = read(fd, piece, sizeof piece)) > 0)
        if (!take(context, piece, (size_t)size))
            return false;
    return !size || fail_as(error, ERROR_IO, "%s: %s", scratch_folder(), strerror(errno));
}

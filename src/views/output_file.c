#include "views/output_file.h"

#include "base/quantity.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool is_file_at(const char *path, const struct stat *file)
{
    struct stat other;
    return path &&
           (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) == 0 &&
           other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const struct request *request, const struct stat *file)
{
    for (size_t i = 0; i < request->earlier_count; i++)
        if (is_file_at(request->earlier_files[i], file))
            return true;
    return is_file_at(request->file, file) || is_file_at(request->read.mapping, file);
}

bool check_replaceable(const struct answer *answer, const char *path)
{
    const struct request *request = answer->request;
    const struct view *view = request->view;
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    if (is_input(request, &status))
        return fail(answer->error, "%s: is the input, which is never changed; name another file",
                    path);
    if (!status.st_size)
        return true;
    SCOPED(source_close) struct source file = {0};
    struct error trouble;
    bool is_dump = false;
    if (!source_open(&file, path, &trouble) ||
        !format_is_dump(&file, answer->work, &is_dump, &trouble))
        return fail_as(answer->error, trouble.code,
                       "%s: may be a dump, which is never replaced; remove it or name another "
                       "file (%s)",
                       path, trouble.message);
    if (is_dump)
        return fail(answer->error,
                    "%s: is a heap dump or belongs to one, and so is never replaced; remove it or "
                    "name another file",
                    path);
    return request->overwrite || (view->wrote && view->wrote(request, &file)) ||
           fail(answer->error,
                "%s: is not what %s writes; name another file, or replace it with --overwrite",
                path, view->name);
}

/* Publishing replaces a name, whatever it is the name of. */
static bool check_path(const struct answer *answer, const char *path)
{
    struct stat output;
    if (strcmp(path, "-") == 0)
        return fail_usage(answer->error, "this cannot go to standard output; give -o a file");
    if (!check_replaceable(answer, path))
        return false;
    if (lstat(path, &output) != 0)
        return errno == ENOENT || fail(answer->error, "%s: %s", path, strerror(errno));
    return S_ISREG(output.st_mode) || fail(answer->error, "%s: is %s; name a file to write", path,
                                           S_ISDIR(output.st_mode)   ? "a folder"
                                           : S_ISLNK(output.st_mode) ? "a symbolic link"
                                                                     : "a device, pipe or socket");
}

bool output_file_begin(struct output_file *file, const struct answer *answer, const char *path,
                       const char *folder)
{
    char beside[PATH_MAX];
    if ((size_t)snprintf(file->path, sizeof file->path, "%s", path) >= sizeof file->path)
        return fail(answer->error, "%s: %s", path, strerror(ENAMETOOLONG));
    folder_of(path, beside);
    return check_path(answer, path) &&
           private_file_create(&file->draft, folder ? folder : beside, answer->error);
}

bool output_file_finish(const struct output_file *file, const struct answer *answer)
{
    return (fsync(file->draft.fd) == 0 ||
            fail(answer->error, "%s: %s", file->path, strerror(errno))) &&
           answer_check(answer);
}

bool output_file_publish(struct output_file *file, struct answer *answer)
{
    struct stat status = {0};
    fstat(file->draft.fd, &status);
    return answer_merge(answer, answer->result,
                        json_pack("{so sI}", "file", json_of_bytes(answer->request->output, ""),
                                  "file_bytes",
                                  change_at(answer->result, "file_bytes") + status.st_size)) &&
           check_path(answer, file->path) &&
           private_file_publish(&file->draft, file->path, answer->error);
}

void output_file_close(struct output_file *file)
{
    private_file_close(&file->draft);
}

void print_written(struct page *page, const json_t *result)
{
    page_printf(page, STYLE_PLAIN, "Wrote %s (%s)", string_at(result, "file"),
                readable_size(number_at(result, "file_bytes")).text);
}

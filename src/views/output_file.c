#include "views/output_file.h"

#include "base/quantity.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct answer *answer, const struct stat *file)
{
    const struct request *request = answer->request;
    struct stat input;
    for (size_t i = 0; i < request->earlier_count; i++)
        if (stat(request->earlier_files[i], &input) == 0 && is_same_file(file, &input))
            return true;
    return is_same_file(file, &answer->snapshot->source.opened) ||
           (request->read.mapping && stat(request->read.mapping, &input) == 0 &&
            is_same_file(file, &input));
}

/* Publishing replaces a name, whatever it is the name of. */
static bool check_path(const struct answer *answer, const char *path)
{
    struct stat output;
    if (strcmp(path, "-") == 0)
        return fail_usage(answer->error, "this cannot go to standard output; give -o a file");
    if (stat(path, &output) == 0 && is_input(answer, &output))
        return fail(answer->error, "%s: is the input, which is never changed; name another file",
                    path);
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

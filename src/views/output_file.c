#include "views/output_file.h"

#include <errno.h>
#include <string.h>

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
bool check_output_path(const struct answer *answer, const char *path)
{
    struct stat output;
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

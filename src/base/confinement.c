#include "base/confinement.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char *const *confines;

void confine_inputs(char *const *folders)
{
    confines = folders;
}

static bool is_in_a_folder(const char *real)
{
    for (char *const *folder = confines; *folder; folder++) {
        size_t length = strlen(*folder);
        if (starts_with(real, *folder) && (length == 1 || !real[length] || real[length] == '/'))
            return true;
    }
    return false;
}

bool is_within_confines(const char *path)
{
    char part[PATH_MAX];
    char real[PATH_MAX];
    if (!confines)
        return true;
    if (strlen(path) >= sizeof part)
        return false;
    snprintf(part, sizeof part, "%s", path);
    while (!realpath(part, real)) {
        if (strcmp(part, ".") == 0 || strcmp(part, "/") == 0)
            return false;
        const char *parent = dirname(part);
        memmove(part, parent, strlen(parent) + 1);
    }
    return is_in_a_folder(real);
}

int open_input(const char *path, int flags)
{
    char real[PATH_MAX];
    struct stat status;
    if (!confines)
        return open(path, flags);
    if (!realpath(path, real) || stat(real, &status) != 0)
        return -1;
    if (is_in_a_folder(real) && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return open(real, flags | O_NOFOLLOW);
    errno = EACCES;
    return -1;
}

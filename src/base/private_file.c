#include "base/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool private_file_create(struct private_file *file, const char *folder, struct error *error)
{
    file->temporary[0] = '\0';
    file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->fd < 0 && errno == EOPNOTSUPP) {
        snprintf(file->temporary, sizeof file->temporary, "%s/" PRIVATE_FILE_PREFIX "XXXXXX",
                 folder);
        file->fd = mkostemp(file->temporary, O_CLOEXEC);
    }
    return file->fd >= 0 || fail(error, "cannot create a file in %s: %s", folder, strerror(errno));
}

bool private_file_publish(struct private_file *file, const char *path, struct error *error)
{
    bool named = false;
    if (file->temporary[0]) {
        named = rename(file->temporary, path) == 0;
        if (named)
            file->temporary[0] = '\0';
    } else {
        char self[64];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->fd);
        unlink(path);
        named = linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || errno == EEXIST;
    }
    return named || fail(error, "cannot create %s: %s", path, strerror(errno));
}

void private_file_close(struct private_file *file)
{
    if (file->fd < 0)
        return;
    if (file->temporary[0])
        unlink(file->temporary);
    close(file->fd);
    file->fd = -1;
}

bool private_file_unnamed(const char *folder, int *fd, struct error *error)
{
    struct private_file file;
    if (!private_folder_create(folder, error) || !private_file_create(&file, folder, error))
        return false;
    if (file.temporary[0])
        unlink(file.temporary);
    *fd = file.fd;
    return true;
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

bool private_folder_create(const char *path, struct error *error)
{
    char partial[PATH_MAX];
    if ((size_t)snprintf(partial, sizeof partial, "%s/", path) >= sizeof partial)
        return fail(error, "cannot create %s: %s", path, strerror(ENAMETOOLONG));
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0700) != 0 && errno != EEXIST)
            return fail(error, "cannot create %s: %s", partial, strerror(errno));
        *slash = '/';
    }
    return true;
}

bool write_fully(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

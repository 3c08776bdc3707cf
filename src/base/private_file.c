#include "base/private_file.h"

#include "base/os.h"
#include "base/resident.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool private_file_create(struct private_file *file, const char *folder, struct error *error)
{
    file->temporary[0] = '\0';
    file->fd = os_create_unnamed(folder);
    if (file->fd < 0 && errno == EOPNOTSUPP) {
        snprintf(file->temporary, sizeof file->temporary, "%s/" PRIVATE_FILE_PREFIX "XXXXXX",
                 folder);
        if ((file->fd = mkstemp(file->temporary)) >= 0)
            fcntl(file->fd, F_SETFD, FD_CLOEXEC);
    }
    return file->fd >= 0 || fail(error, "cannot create a file in %s: %s", folder, strerror(errno));
}

/* The inode's number is the file's alone for as long as it exists, so the name is free. */
static bool link_beside(struct private_file *file, const char *path)
{
    struct stat status;
    const char *slash = strrchr(path, '/');
    char name[PATH_MAX];
    if (fstat(file->fd, &status) != 0)
        return false;
    if ((size_t)snprintf(name, sizeof name, "%.*s" PRIVATE_FILE_PREFIX "%jx",
                         slash ? (int)(slash + 1 - path) : 0, path,
                         (uintmax_t)status.st_ino) >= sizeof name) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (!os_give_name(file->fd, name))
        return false;
    memcpy(file->temporary, name, sizeof name);
    return true;
}

bool private_file_publish(struct private_file *file, const char *path, struct error *error)
{
    if (!file->temporary[0] && os_give_name(file->fd, path))
        return true;
    /* Only rename replaces a file in one step, and it needs a name to start from. */
    bool named = file->temporary[0] || (errno == EEXIST && link_beside(file, path));
    if (!named || rename(file->temporary, path) != 0)
        return fail(error, "cannot create %s: %s", path, strerror(errno));
    file->temporary[0] = '\0';
    return true;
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

static const char *chosen_scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : NULL;
}

static const char *usual_scratch_folder(void)
{
    static const char *const FOLDERS[] = {"/var/tmp", "/tmp", "/dev/shm"};
    int cause = errno; /* a message may name both the folder and that */
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(FOLDERS) && !found; i++)
        found = access(FOLDERS[i], W_OK | X_OK) == 0 ? FOLDERS[i] : NULL;
    errno = cause;
    return found;
}

const char *scratch_folder(void)
{
    const char *folder = chosen_scratch_folder();
    return folder || (folder = usual_scratch_folder()) ? folder : "/var/tmp";
}

bool scratch_file(int *fd, struct error *error)
{
    return (!chosen_scratch_folder() && !usual_scratch_folder() &&
            (*fd = os_create_in_memory()) >= 0) ||
           private_file_unnamed(scratch_folder(), fd, error);
}

void folder_of(const char *path, char folder[PATH_MAX])
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(folder, PATH_MAX, "%s", dirname(copy));
}

bool can_write_under(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    while (*folder && access(folder, F_OK) != 0 && errno == ENOENT && strcmp(folder, ".") != 0)
        folder_of(folder, folder);
    return access(folder, W_OK | X_OK) == 0;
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
        ssize_t written = resident_pwrite(fd, (const char *)bytes + done,
                                          MIN(size - done, OS_LONGEST_TRANSFER), offset + done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

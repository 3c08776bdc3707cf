#include "live/shared_folder.h"

#include "base/descriptor.h"
#include "base/private_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

bool check_output(const char *output, struct error *error)
{
    char folder[PATH_MAX];
    struct stat status;
    folder_of(output, folder);
    if (strcmp(output, "-") == 0 || ends_with(output, "/") ||
        (lstat(output, &status) == 0 && !S_ISREG(status.st_mode)))
        return fail(error, "%s: is not a regular file; give another name with -o", output);
    return access(folder, W_OK | X_OK) == 0 ||
           fail(error, "%s: cannot write in %s: %s", output, folder, strerror(errno));
}

/* A JVM's commands have no way to escape a quotation mark, and expand %p. */
bool jvm_can_write_beside(const struct jvm_process *process, const char *output,
                          char folder[PATH_MAX])
{
    char given[PATH_MAX];
    folder_of(output, given);
    if (process->user != geteuid() || !realpath(given, folder) || strpbrk(folder, "\"%\\\n") ||
        strlen(folder) > 800 || !jvm_process_shares(process, folder))
        return false;
    SCOPED_DESCRIPTOR int theirs = jvm_process_open_path(process, folder, O_PATH | O_DIRECTORY);
    return faccessat(theirs, ".", W_OK, 0) == 0;
}

bool shared_folder_create(struct shared_folder *folder, const struct jvm_process *process,
                          const char *output, struct error *error)
{
    char parent[PATH_MAX];
    folder->beside_output = output && jvm_can_write_beside(process, output, parent);
    if (!folder->beside_output)
        strcpy(parent, "/tmp");
    SCOPED_DESCRIPTOR int beside = folder->beside_output ? open(parent, O_PATH | O_CLOEXEC) : -1;
    if (!temporary_folder_create(&folder->ours, folder->beside_output ? beside : process->scratch,
                                 PRIVATE_FILE_PREFIX))
        return fail(error, "cannot make a folder in %s%s: %s", parent,
                    folder->beside_output ? "" : " as the JVM sees it", strerror(errno));
    snprintf(folder->their_path, sizeof folder->their_path, "%.900s/%s", parent, folder->ours.name);
    return true;
}

bool shared_folder_hand_over(const struct shared_folder *folder, const struct jvm_process *process,
                             const char *name, struct error *error)
{
    return process->user == geteuid() ||
           fchownat(folder->ours.fd, name ? name : "", process->user, process->group,
                    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 ||
           fail(error, "cannot give %s to the JVM's user: %s", folder->their_path, strerror(errno));
}

bool copy_contents(int from, int to)
{
    ssize_t copied = 0;
    while ((copied = sendfile(to, from, NULL, GIB)) > 0)
        continue;
    return !copied;
}

bool shared_folder_deliver(const struct shared_folder *folder, const char *name, const char *output,
                           struct error *error)
{
    if (folder->beside_output)
        return renameat(folder->ours.fd, name, AT_FDCWD, output) == 0 ||
               fail(error, "%s: %s", output, strerror(errno));
    char destination[PATH_MAX];
    folder_of(output, destination);
    SCOPED(private_file_close) struct private_file copy = {.fd = -1};
    SCOPED_DESCRIPTOR int fd =
        openat(folder->ours.fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (!private_file_create(&copy, destination, error))
        return false;
    if (fd < 0 || !copy_contents(fd, copy.fd))
        return fail(error, "%s: cannot copy it from %s/%s as the JVM sees that: %s", output,
                    folder->their_path, name, strerror(errno));
    return private_file_publish(&copy, output, error);
}

void shared_folder_keep(struct shared_folder *folder)
{
    temporary_folder_keep(&folder->ours);
}

void shared_folder_remove(struct shared_folder *folder)
{
    temporary_folder_close(&folder->ours);
}

bool absolute_output(const char *output, char path[PATH_MAX], struct error *error)
{
    char given[PATH_MAX];
    char folder[PATH_MAX];
    const char *slash = strrchr(output, '/');
    folder_of(output, given);
    return check_output(output, error) &&
           ((realpath(given, folder) && snprintf(path, PATH_MAX, "%s/%s", folder,
                                                 slash ? slash + 1 : output) <= PATH_MAX - 64) ||
            fail(error, "%s: the path is too long", output));
}

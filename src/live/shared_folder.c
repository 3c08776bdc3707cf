#include "live/shared_folder.h"

#include "base/descriptor.h"
#include "base/private_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>

#define LOCK_ATTEMPTS 200
#define LOCK_PAUSE_NANOSECONDS 10000000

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

static bool create_in(struct shared_folder *folder, const char *path, int parent,
                      struct error *error)
{
    if (!temporary_folder_create(&folder->ours, parent, PRIVATE_FILE_PREFIX))
        return fail(error, "cannot make a folder in %s%s: %s", path,
                    folder->beside_output ? "" : " as the JVM sees it", strerror(errno));
    snprintf(folder->their_path, sizeof folder->their_path, "%.4000s/%s", path, folder->ours.name);
    return true;
}

bool shared_folder_create_beside(struct shared_folder *folder, const char *output, uid_t user,
                                 gid_t group, struct error *error)
{
    char path[PATH_MAX];
    folder_of(output, path);
    folder->beside_output = true;
    SCOPED_DESCRIPTOR int parent = open(path, O_PATH | O_CLOEXEC);
    return create_in(folder, path, parent, error) &&
           (user == geteuid() || fchown(folder->ours.fd, user, group) == 0 ||
            fail(error, "cannot give %s to the process's user: %s", folder->their_path,
                 strerror(errno)));
}

bool shared_folder_create(struct shared_folder *folder, const struct jvm_process *process,
                          const char *output, struct error *error)
{
    char path[PATH_MAX];
    if (!output || !jvm_can_write_beside(process, output, path))
        return create_in(folder, "/tmp", process->scratch, error);
    return absolute_output(output, path, error) &&
           shared_folder_create_beside(folder, path, process->user, process->group, error);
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

/* Our commands hold this for an instant, from judging a name to taking it. Whoever holds it for
 * longer is some other program, and is not waited for. */
static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int attempt = 0;
         attempt < LOCK_ATTEMPTS && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         attempt++)
        nanosleep(&(struct timespec){0, LOCK_PAUSE_NANOSECONDS}, NULL);
    return fd;
}

static bool copy_out(const struct shared_folder *folder, const char *name, const char *output,
                     struct private_file *copy, struct error *error)
{
    SCOPED_DESCRIPTOR int fd =
        openat(folder->ours.fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return (fd >= 0 && copy_contents(fd, copy->fd)) ||
           fail(error, "%s: cannot copy it from %s/%s as the JVM sees that: %s", output,
                folder->their_path, name, strerror(errno));
}

/* A dump has cost its program a pause, and may never be had again. */
static bool fail_taken(const struct shared_folder *folder, const char *name, const char *output,
                       struct error *error)
{
    struct error refusal = *error;
    char left[PATH_MAX];
    snprintf(left, sizeof left, "%.4000s.%s", output,
             folder->ours.name + strlen(PRIVATE_FILE_PREFIX));
    return folder->beside_output && rename(folder->their_path, left) == 0 &&
           fail(error, "%.500s. It was written meanwhile, so this dump is left as %.400s/%s",
                refusal.message, left, name);
}

bool shared_folder_deliver(const struct shared_folder *folder, const char *name,
                           const struct destination *destination, struct error *error)
{
    const char *output = destination->path;
    char parent[PATH_MAX];
    folder_of(output, parent);
    SCOPED(private_file_close) struct private_file copy = {.fd = -1};
    if (!folder->beside_output && !(private_file_create(&copy, parent, error) &&
                                    copy_out(folder, name, output, &copy, error)))
        return false;
    int lock = destination->may_replace ? lock_folder(parent) : -1;
    bool delivered = false;
    if (destination->may_replace && !destination->may_replace(destination->context, output))
        fail_taken(folder, name, output, error);
    else if (folder->beside_output)
        delivered = renameat(folder->ours.fd, name, AT_FDCWD, output) == 0 ||
                    fail(error, "%s: %s", output, strerror(errno));
    else
        delivered = private_file_publish(&copy, output, error);
    close_descriptor(&lock);
    return delivered;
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

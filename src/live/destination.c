#include "live/destination.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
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

bool destination_check(const struct destination *destination, struct error *error)
{
    if (!destination_is_stream(destination))
        return check_output(destination->path, error);
    return !isatty(STDOUT_FILENO) ||
           fail_usage(error, "a snapshot is not for a terminal; pipe it, or give -o a file");
}

bool copy_contents(int from, int to)
{
    ssize_t copied = 0;
    while ((copied = sendfile(to, from, NULL, GIB)) > 0)
        continue;
    /* sendfile cannot append, as a shell's >> asks. */
    char block[64 * KIB];
    if (copied < 0 && errno == EINVAL)
        while ((copied = read(from, block, sizeof block)) > 0 &&
               write(to, block, (size_t)copied) == copied)
            continue;
    return !copied;
}

/* Our commands hold this for an instant, from judging a name to taking it. Whoever holds it for
 * longer is some other program, and is not waited for. */
int destination_lock(const struct destination *destination)
{
    char path[PATH_MAX];
    if (!destination->may_replace)
        return -1;
    folder_of(destination->path, path);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int attempt = 0;
         attempt < LOCK_ATTEMPTS && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         attempt++)
        nanosleep(&(struct timespec){0, LOCK_PAUSE_NANOSECONDS}, NULL);
    return fd;
}

bool destination_begin(const struct destination *destination, struct private_file *draft,
                       struct error *error)
{
    char folder[PATH_MAX];
    if (destination_is_stream(destination))
        return (draft->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0 ||
               fail(error, "standard output: %s", strerror(errno));
    folder_of(destination->path, folder);
    return private_file_create(draft, folder, error);
}

bool destination_publish(const struct destination *destination, struct private_file *draft,
                         struct error *error)
{
    if (destination_is_stream(destination))
        return true;
    SCOPED_DESCRIPTOR int lock = destination_lock(destination);
    (void)lock;
    return (!destination->may_replace ||
            destination->may_replace(destination->context, destination->path)) &&
           private_file_publish(draft, destination->path, error);
}

bool sibling_path(const char *output, const char *part, char path[PATH_MAX], struct error *error)
{
    const char *slash = strrchr(output, '/');
    const char *name = slash ? slash + 1 : output;
    size_t length = strlen(name) - (ends_with(name, ".gz") ? strlen(".gz") : 0);
    const char *dot = memrchr(name, '.', length);
    const char *suffix = dot && dot > name ? dot : name + length;
    return snprintf(path, PATH_MAX, "%.*s.%s%s", (int)(suffix - output), output, part, suffix) <
               PATH_MAX ||
           fail(error, "%s: the path is too long", output);
}

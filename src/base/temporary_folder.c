#include "base/temporary_folder.h"

#include "base/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DEEPEST 8
#define REMOVAL_ATTEMPTS 3

/* The other program may add a file while the folder is being emptied, hence the attempts. */
static void remove_to_depth(int parent, const char *name, unsigned depth) // NOLINT(*-no-recursion)
{
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && depth; attempt++) {
        if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
            return;
        int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        DIR *listing = fd < 0 ? NULL : fdopendir(fd);
        if (!listing) {
            close_descriptor(&fd);
            return;
        }
        for (const struct dirent *entry; (entry = readdir(listing));)
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_to_depth(fd, entry->d_name, depth - 1);
        closedir(listing);
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0)
            return;
    }
}

void remove_tree(int parent, const char *name)
{
    remove_to_depth(parent, name, DEEPEST);
}

static void remove_folder(const struct temporary_folder *folder)
{
    const char *name = folder->borrowed;
    SCOPED_DESCRIPTOR int fd = *name ? openat(folder->parent, folder->name,
                                              O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                                     : -1;
    if (fd >= 0 && faccessat(folder->parent, name, F_OK, 0) != 0 &&
        renameat(fd, name, folder->parent, name) != 0 && errno != ENOENT)
        return; /* better hidden than lost */
    remove_tree(folder->parent, folder->name);
}

static _Noreturn void remove_when_orphaned(const struct temporary_folder *folder, int lifeline)
{
    /* It must not hold our sockets and locks open. */
    close(folder->lifeline);
    for (int fd = 0; fd < LOW_DESCRIPTORS; fd++)
        if (fd != lifeline && fd != folder->parent)
            close(fd);
    (void)!read(lifeline, &(char){0}, 1);
    remove_folder(folder);
    _exit(0);
}

static bool start_remover(struct temporary_folder *folder)
{
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    folder->lifeline = ends[1];
    fcntl(folder->lifeline, F_SETFD, FD_CLOEXEC);
    /* The child is born with every signal blocked, and stays so. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if ((folder->remover = fork()) == 0)
        remove_when_orphaned(folder, ends[0]);
    /* It may not run for a while, and until then a signal to our group would kill it too. */
    if (folder->remover > 0)
        setpgid(folder->remover, folder->remover);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close_descriptor(&ends[0]);
    return folder->remover > 0;
}

bool temporary_folder_borrow(struct temporary_folder *folder, int parent, const char *prefix,
                             const char *name)
{
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0)
        return false;
    *folder = (struct temporary_folder){
        .fd = -1, .parent = fcntl(parent, F_DUPFD_CLOEXEC, 0), .lifeline = -1};
    snprintf(folder->name, sizeof folder->name, "%.40s%012" PRIx64, prefix, random >> 16);
    snprintf(folder->borrowed, sizeof folder->borrowed, "%s", name);
    /* The remover comes first, so that the folder is never without one. */
    bool made =
        folder->parent >= 0 && start_remover(folder) && mkdirat(parent, folder->name, 0700) == 0;
    if (made)
        folder->fd = openat(parent, folder->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd >= 0 && (!*name || renameat(parent, name, folder->fd, name) == 0))
        return true;
    int cause = errno;
    (made ? temporary_folder_close : temporary_folder_keep)(folder);
    errno = cause;
    return false;
}

bool temporary_folder_create(struct temporary_folder *folder, int parent, const char *prefix)
{
    return temporary_folder_borrow(folder, parent, prefix, "");
}

void temporary_folder_keep(struct temporary_folder *folder)
{
    if (!folder->name[0])
        return;
    if (folder->remover > 0 && kill(folder->remover, SIGKILL) == 0)
        while (waitpid(folder->remover, NULL, 0) < 0 && errno == EINTR)
            continue;
    close_descriptor(&folder->lifeline);
    close_descriptor(&folder->fd);
    close_descriptor(&folder->parent);
    *folder = (struct temporary_folder){0};
}

void temporary_folder_close(struct temporary_folder *folder)
{
    if (folder->name[0])
        remove_folder(folder);
    temporary_folder_keep(folder);
}

#include "live/shared_folder.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "live/bindings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>

#define SOCKET_NAME "socket"

bool allows_execution(int fd)
{
    struct statvfs system;
    return fstatvfs(fd, &system) == 0 && !(system.f_flag & ST_NOEXEC);
}

bool guards_files_of(const struct stat *folder, uid_t user)
{
    return (!folder->st_uid || folder->st_uid == user) &&
           (folder->st_mode & S_ISVTX || !(folder->st_mode & (S_IWGRP | S_IWOTH)));
}

/* A JVM's commands have no way to escape a quotation mark, and expand %p. */
bool process_can_write_beside(const struct process *process, const char *output,
                              char folder[PATH_MAX])
{
    char given[PATH_MAX];
    folder_of(output, given);
    if (process->user != geteuid() || !realpath(given, folder) || strpbrk(folder, "\"%\\\n") ||
        strlen(folder) > 800 || !process_shares(process, folder))
        return false;
    SCOPED_DESCRIPTOR int theirs = process_open_path(process, folder, O_PATH | O_DIRECTORY);
    return faccessat(theirs, ".", W_OK, 0) == 0;
}

static bool create_in(struct shared_folder *folder, const char *path, int parent,
                      struct error *error)
{
    if (!temporary_folder_create(&folder->ours, parent, PRIVATE_FILE_PREFIX))
        return fail(error, "cannot make a folder in %s%s: %s", path,
                    folder->beside_output ? "" : " as the process sees it", strerror(errno));
    snprintf(folder->their_path, sizeof folder->their_path, "%.4000s/%s", path, folder->ours.name);
    return true;
}

static bool create_beside(struct shared_folder *folder, const char *output, uid_t user, gid_t group,
                          struct error *error)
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

bool shared_folder_create(struct shared_folder *folder, const struct process *process,
                          const char *output, struct error *error)
{
    char path[PATH_MAX];
    if (!output || strcmp(output, "-") == 0 || !process_can_write_beside(process, output, path))
        return create_in(folder, "/tmp", process->scratch, error);
    return absolute_output(output, path, error) &&
           create_beside(folder, path, process->user, process->group, error);
}

bool shared_folder_create_small(struct shared_folder *folder, const struct process *process,
                                struct error *error)
{
    SCOPED_DESCRIPTOR int memory = process_open_path(process, "/dev/shm", O_PATH | O_DIRECTORY);
    return create_in(folder, "/tmp", process->scratch, error) ||
           create_in(folder, "/dev/shm", memory, &(struct error){0});
}

bool shared_folder_hand_over(const struct shared_folder *folder, const struct process *process,
                             const char *name, struct error *error)
{
    return process->user == geteuid() ||
           fchownat(folder->ours.fd, name ? name : "", process->user, process->group,
                    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 ||
           fail(error, "cannot give %s to the process's user: %s", folder->their_path,
                strerror(errno));
}

static bool is_fit_for_code(const struct shared_folder *folder, const struct process *process)
{
    struct stat parent;
    return allows_execution(folder->ours.fd) && fstat(folder->ours.parent, &parent) == 0 &&
           guards_files_of(&parent, process->user);
}

static bool can_open_our_descriptors(const struct process *process)
{
    return process->user == geteuid() && process->group == getegid() &&
           process_shares(process, "/proc");
}

/* With the slash, the process's maps show it as a file of that name. */
static bool provide_in_memory(struct shared_folder *folder, const char *name, int from,
                              char path[PATH_MAX], struct error *error)
{
    snprintf(path, PATH_MAX, "/%s", name);
    folder->has_library = true;
    folder->library = memfd_create(path, MFD_CLOEXEC);
    snprintf(path, PATH_MAX, "/proc/%d/fd/%d", getpid(), folder->library);
    return (folder->library >= 0 && copy_contents(from, folder->library)) ||
           fail(error, "cannot copy the agent: %s", strerror(errno));
}

bool shared_folder_provide(struct shared_folder *folder, const struct process *process,
                           const char *name, char path[PATH_MAX], struct error *error)
{
    if (binding_locate(name, path) && process->user == geteuid() && process_shares(process, path))
        return true;
    SCOPED_DESCRIPTOR int from = binding_open(name, process);
    if (from < 0)
        return fail(error, "%s: %s", name, strerror(errno));
    if (!is_fit_for_code(folder, process) && can_open_our_descriptors(process))
        return provide_in_memory(folder, name, from, path, error);
    SCOPED_DESCRIPTOR int to =
        openat(folder->ours.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    snprintf(path, PATH_MAX, "%.900s/%s", folder->their_path, name);
    return (to >= 0 && copy_contents(from, to) &&
            (process->user == geteuid() || fchown(to, process->user, process->group) == 0)) ||
           fail(error, "cannot copy the agent to the process's /tmp: %s", strerror(errno));
}

bool shared_folder_listen(const struct shared_folder *folder, const struct process *process,
                          int type, int *fd, char path[PATH_MAX], struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
             folder->ours.fd);
    snprintf(path, PATH_MAX, "%.900s/" SOCKET_NAME, folder->their_path);
    *fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(*fd, SOMAXCONN) != 0)
        return fail(error, "cannot make a socket in the process's /tmp: %s", strerror(errno));
    return shared_folder_hand_over(folder, process, SOCKET_NAME, error);
}

static bool copy_out(const struct shared_folder *folder, const char *name, const char *output,
                     struct private_file *copy, struct error *error)
{
    SCOPED_DESCRIPTOR int fd =
        openat(folder->ours.fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return (fd >= 0 && copy_contents(fd, copy->fd)) ||
           fail(error, "%s: cannot copy it from %s/%s as the process sees that: %s", output,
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
    return rename(folder->their_path, left) == 0 &&
           fail(error, "%.500s. It was written meanwhile, so this dump is left as %.400s/%s",
                refusal.message, left, name);
}

bool shared_folder_deliver(const struct shared_folder *folder, const char *name,
                           const struct destination *destination, struct error *error)
{
    const char *output = destination->path;
    SCOPED(private_file_close) struct private_file copy = {.fd = -1};
    if (!folder->beside_output)
        return destination_begin(destination, &copy, error) &&
               copy_out(folder, name, output, &copy, error) &&
               destination_publish(destination, &copy, error);
    SCOPED_DESCRIPTOR int lock = destination_lock(destination);
    (void)lock;
    if (destination->may_replace && !destination->may_replace(destination->context, output))
        return fail_taken(folder, name, output, error);
    return renameat(folder->ours.fd, name, AT_FDCWD, output) == 0 ||
           fail(error, "%s: %s", output, strerror(errno));
}

void shared_folder_keep(struct shared_folder *folder)
{
    temporary_folder_keep(&folder->ours);
}

void shared_folder_remove(struct shared_folder *folder)
{
    if (folder->has_library)
        close_descriptor(&folder->library);
    temporary_folder_close(&folder->ours);
}

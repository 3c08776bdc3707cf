#include "portable/lasting_folder.h"

#include "base/descriptor.h"
#include "base/private_file.h"
#include "live/shared_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_SECONDS 2

/* The environment's lists cannot have these in a path. */
#define SEPARATORS " :\"\\="

static bool is_guarded_up_to_root(const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    for (strcpy(folder, path); stat(folder, &status) == 0 && guards_files_of(&status, geteuid());
         folder_of(folder, folder))
        if (!folder[1])
            return true;
    return false;
}

static bool create_in(struct lasting_folder *lasting, const char *place, bool is_trusted)
{
    char path[PATH_MAX];
    if (!realpath(place, path) || strpbrk(path, SEPARATORS) ||
        !(is_trusted || is_guarded_up_to_root(path)))
        return false;
    SCOPED_DESCRIPTOR int parent = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!allows_execution(parent) ||
        !temporary_folder_create(&lasting->folder, parent, PRIVATE_FILE_PREFIX))
        return false;
    fchmod(lasting->folder.fd, 0711);
    snprintf(lasting->path, sizeof lasting->path, "%.3700s/%s", path[1] ? path : "",
             lasting->folder.name);
    return true;
}

/* Any user may rename what is in a Kubernetes emptyDir. But if the program is in one, they could
 * as well replace that. */
bool lasting_folder_create(struct lasting_folder *lasting, const char *output, struct error *error)
{
    char beside[PATH_MAX], own[PATH_MAX] = "";
    folder_of(output, beside);
    const char *const places[] = {scratch_folder(), "/tmp", "/dev/shm", beside};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (create_in(lasting, places[i], false))
            return true;
    if (realpath("/proc/self/exe", own) && (folder_of(own, own), create_in(lasting, own, true)))
        return true;
    return fail(error,
                "there is nowhere to unpack the bindings; set TMPDIR to a folder that allows "
                "execution, and in which no other user can rename your files");
}

struct name_search {
    const char *name;
    bool found;
};

static void look_for_name(void *context, char *variable)
{
    struct name_search *search = context;
    search->found |= strstr(variable, search->name) != NULL;
}

/* /proc shows the environment that a process began with, so ours does not count. */
static bool is_in_use(const struct lasting_folder *lasting)
{
    struct name_search search = {lasting->folder.name, false};
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry; listing && !search.found && (entry = readdir(listing));) {
        SCOPED(process_close) struct process process = PROCESS_CLOSED;
        if (parse_pid(entry->d_name, &process.pid) &&
            (process.handle = openat(dirfd(listing), entry->d_name, O_PATH | O_CLOEXEC)) >= 0)
            process_visit_lines(&process, "environ", '\0', look_for_name, &search);
    }
    if (listing)
        closedir(listing);
    return search.found;
}

/* One look can miss a daemon that is just forking, or is inside exec. */
static bool is_surely_unused(const struct lasting_folder *lasting)
{
    return !is_in_use(lasting) && usleep(10000) == 0 && !is_in_use(lasting);
}

/* The folder's remover acts once its lifeline closes, which this process is the last to hold. */
static _Noreturn void hold_while_in_use(const struct lasting_folder *lasting)
{
    setsid();
    (void)!chdir("/");
    for (int fd = 0; fd < LOW_DESCRIPTORS; fd++)
        if (fd != lasting->folder.lifeline)
            close(fd);
    do
        sleep(LOOK_SECONDS);
    while (!is_surely_unused(lasting));
    _exit(0);
}

void lasting_folder_leave(struct lasting_folder *lasting)
{
    pid_t holder = !*lasting->path || is_surely_unused(lasting) ? -1 : fork();
    if (holder == 0)
        hold_while_in_use(lasting);
    if (holder < 0)
        temporary_folder_close(&lasting->folder);
    *lasting->path = '\0';
}

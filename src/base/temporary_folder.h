/* A private folder that does not outlive the process, for files that another program must write by
 * name. (A file that we write ourselves needs no name: see `struct private_file`.)
 *
 * No handler runs on SIGKILL, so a child process waits on a pipe from us and removes the folder if
 * the pipe closes. The child has its own process group, so signals to ours miss it. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/types.h>

#define LOW_DESCRIPTORS 1024 /* those that a lasting child closes */

/* Zeroed, it is no folder, and can be closed. */
struct temporary_folder {
    char name[64]; /* in its parent */
    int fd;
    int parent;
    int lifeline; /* our end of the pipe */
    pid_t remover;
    char borrowed[NAME_MAX + 1]; /* see `temporary_folder_borrow`; or empty */
};

/* Makes a folder named `prefix` and some random digits in the open folder `parent`, which stays the
 * caller's. False leaves the cause in errno. */
bool temporary_folder_create(struct temporary_folder *folder, int parent, const char *prefix);

/* The same, and moves the parent's file `name` into it, to free that name for another program. When
 * the folder is removed, the file goes back if the name is still free. */
bool temporary_folder_borrow(struct temporary_folder *folder, int parent, const char *prefix,
                             const char *name);

/* Removes it, with all that is in it. */
void temporary_folder_close(struct temporary_folder *folder);

/* Closes it, and leaves it where it is. */
void temporary_folder_keep(struct temporary_folder *folder);

/* Removes a file, or a folder with all that is in it. Follows no link. */
void remove_tree(int parent, const char *name);

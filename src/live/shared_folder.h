/* A private, temporary folder that both we and a process can reach, though it may be in a container
 * or another user's. It is removed even if we are killed. Zeroed, it can be removed. */
#pragma once

#include "base/temporary_folder.h"
#include "live/destination.h"
#include "live/process.h"

#include <sys/stat.h>

struct shared_folder {
    struct temporary_folder ours;
    char their_path[PATH_MAX];
    bool beside_output; /* rather than in the process's /tmp */
    bool has_library;
    int library; /* a file in memory, where the folder is no place for code */
};

/* Whether code can be loaded from the file system that `fd` is on. */
bool allows_execution(int fd);

/* Whether nobody but that user and root can rename or remove the user's files in the folder. */
bool guards_files_of(const struct stat *folder, uid_t user);

/* The folder of `output` as an absolute path, if the process can make files there that are ours. */
bool process_can_write_beside(const struct process *process, const char *output,
                              char folder[PATH_MAX]);

/* Beside `output` if possible, so that a file can be renamed to that. `output` may be NULL or "-".
 */
bool shared_folder_create(struct shared_folder *folder, const struct process *process,
                          const char *output, struct error *error);

/* For a socket or the like. A container whose files are read-only still has /dev/shm. */
bool shared_folder_create_small(struct shared_folder *folder, const struct process *process,
                                struct error *error);

/* Makes the folder, or a file in it, the process's user's. Do the folder last, with a NULL name. */
bool shared_folder_hand_over(const struct shared_folder *folder, const struct process *process,
                             const char *name, struct error *error);

/* Gives a `path` by which the process can load that library of live/bindings.h, until the folder
 * is removed. It is copied only if need be. */
bool shared_folder_provide(struct shared_folder *folder, const struct process *process,
                           const char *name, char path[PATH_MAX], struct error *error);

/* Makes a socket of that type in it, which does not block. The process connects to `path`. */
bool shared_folder_listen(const struct shared_folder *folder, const struct process *process,
                          int type, int *fd, char path[PATH_MAX], struct error *error);

/* Gives a file that was written there its destination's name, in one step. If that is refused, a
 * folder that is beside it is left for the user. */
bool shared_folder_deliver(const struct shared_folder *folder, const char *name,
                           const struct destination *destination, struct error *error);

/* With all that is in it. */
void shared_folder_remove(struct shared_folder *folder);

/* Leaves it for the user. */
void shared_folder_keep(struct shared_folder *folder);

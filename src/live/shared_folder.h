/* A private, temporary folder that both we and a JVM can reach, though it may be in a container or
 * another user's. It is removed even if we are killed. Zeroed, it can be removed. */
#pragma once

#include "base/temporary_folder.h"
#include "live/process.h"

struct shared_folder {
    struct temporary_folder ours;
    char their_path[PATH_MAX];
    bool beside_output; /* rather than in the JVM's /tmp */
};

/* The folder of `output` as an absolute path, if the JVM can make files there that are ours. */
bool jvm_can_write_beside(const struct jvm_process *process, const char *output,
                          char folder[PATH_MAX]);

/* Beside `output` if possible, so that a file can be renamed to that. `output` may be NULL. */
bool shared_folder_create(struct shared_folder *folder, const struct jvm_process *process,
                          const char *output, struct error *error);

/* Makes the folder, or a file in it, the JVM's user's. Do the folder last, with a NULL name. */
bool shared_folder_hand_over(const struct shared_folder *folder, const struct jvm_process *process,
                             const char *name, struct error *error);

/* Where a file is to go. Its name may have been taken since the work began, so `may_replace` is
 * asked again at the last moment. That is NULL if the name is ours alone. */
struct destination {
    const char *path;
    bool (*may_replace)(const void *context, const char *path); /* fails into the caller's error */
    const void *context;
};

/* For a process that sees our files as we do. `output` is an absolute path. */
bool shared_folder_create_beside(struct shared_folder *folder, const char *output, uid_t user,
                                 gid_t group, struct error *error);

/* Gives a file that was written there its destination's name, in one step. If that is refused, a
 * folder that is beside it is left for the user. */
bool shared_folder_deliver(const struct shared_folder *folder, const char *name,
                           const struct destination *destination, struct error *error);

/* With all that is in it. */
void shared_folder_remove(struct shared_folder *folder);

/* Leaves it for the user. */
void shared_folder_keep(struct shared_folder *folder);

/* False leaves the cause in errno. */
bool copy_contents(int from, int to);

/* Fails unless the folder is there and the name is free or a regular file's. */
bool check_output(const char *output, struct error *error);

/* The same, and gives a path that another process can use, with room for a suffix. */
bool absolute_output(const char *output, char path[PATH_MAX], struct error *error);

/* Files that only the user can read and that never exist half-written under their name. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* Files with this prefix are leftovers if they last: see `struct private_file`. */
#define PRIVATE_FILE_PREFIX ".holdfast-"

/* A file being written. It has no name, so even SIGKILL leaves nothing behind, except where
 * the system has no such files: there it has a temporary one. */
struct private_file {
    int fd;
    char temporary[PATH_MAX];
};

bool private_file_create(struct private_file *file, const char *folder, struct error *error);

/* Gives the file its name, in the folder it was created in, replacing any other in one step. */
bool private_file_publish(struct private_file *file, const char *path, struct error *error);
void private_file_close(struct private_file *file);

/* A scratch file that disappears when `*fd` is closed. Creates the folder if need be. */
bool private_file_unnamed(const char *folder, int *fd, struct error *error);

/* $TMPDIR, or else /var/tmp, which unlike /tmp is rarely in memory. A container that has none that
 * we can write to may have /tmp or /dev/shm. */
const char *scratch_folder(void);

/* An unnamed file there. Where no folder can be written to and none was chosen, it is in memory. */
bool scratch_file(int *fd, struct error *error);

/* "." for a bare name. The two may be one buffer. */
void folder_of(const char *path, char folder[PATH_MAX]);

/* Whether the folder can be written to, or else created. */
bool can_write_under(const char *path);

/* Creates the folder and its missing parents. */
bool private_folder_create(const char *path, struct error *error);

/* False leaves the cause in errno. */
bool write_fully(int fd, const void *bytes, size_t size, uint64_t offset);

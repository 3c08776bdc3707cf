/* A temporary folder for libraries that a program's environment names. A JVM or a Node does not
 * start if such a library is missing, and a program may leave a daemon that starts more of them. So
 * the folder stays for as long as any process has its name in its environment. */
#pragma once

#include "base/temporary_folder.h"

struct lasting_folder {
    struct temporary_folder folder;
    char path[PATH_MAX]; /* empty if there is none */
};

/* Where code may run and no other user can replace it. Beside `output` is one of the last resorts.
 */
bool lasting_folder_create(struct lasting_folder *lasting, const char *output, struct error *error);

/* Removes it now, or leaves a process that will. */
void lasting_folder_leave(struct lasting_folder *lasting);

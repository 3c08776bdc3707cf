/* Holds the process's inputs to some folders, for a front end whose questions come from elsewhere.
 * Readers open by this whatever a question or a dump names, so companions and scripts are held too.
 */
#pragma once

#include "base/common.h"

/* The folders are real paths, end with NULL and are kept. With NULL, anything may be read again.
 * Only while no other thread opens inputs. */
void confine_inputs(char *const *folders);

/* Whether it leads into one of the folders, as far as it exists. So the answer does not tell
 * whether there is such a file elsewhere. */
bool is_within_confines(const char *path);

/* As `open`. When confined, it fails with EACCES for all but regular files within the folders. */
int open_input(const char *path, int flags);

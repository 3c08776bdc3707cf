/* Keeps the process's resident memory under a limit, by unmapping pages that a file can give back.
 *
 * The kernel does that by itself only when the machine or a container runs short. Here a thread
 * watches instead, and goes round the file mappings a piece at a time. */
#pragma once

#include "base/error.h"

/* For the rest of the process's life. Does nothing where resident memory cannot be measured. */
bool resident_limit(uint64_t bytes, struct error *error);

/* Of a shared mapping of a file. It must be forgotten before it is moved or unmapped. */
void resident_track(void *mapping, size_t bytes);
void resident_forget(const void *mapping);

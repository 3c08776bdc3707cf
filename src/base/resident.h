/* Keeps the process's resident memory under a limit, by unmapping pages that a file can give back.
 *
 * The kernel does that by itself only when the machine or a container runs short. Here a file's
 * mapping is closed to all access, and a thread that faults in it opens that piece, once it has
 * closed the oldest. So no thread gets ahead of the limit, however they are scheduled.
 *
 * A system call does not fault in a closed piece, but fails. So an array that may pass 2 MiB goes
 * to the kernel only through the calls at the end of this file. Without a limit, nothing here has
 * any effect of its own. */
#pragma once

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

/* For the rest of the process's life; before it has other threads. Does nothing where memory cannot
 * be measured. */
void resident_limit(uint64_t bytes);

/* UINT64_MAX if there is none. */
uint64_t resident_limit_in_force(void);

/* Of a shared mapping of a file. Once forgotten it stays closed, to be unmapped or tracked anew. */
void resident_track(void *mapping, size_t bytes, bool is_writable);
void resident_forget(const void *mapping);

/* Takes some of a tracked mapping out of resident memory. Its contents stay. */
void resident_evict(char *at, size_t bytes);

/* Both leave less room for the mappings. The first gives the total of the arrays that are not in
 * files, touched or not. The second tells of one more block from malloc. */
void resident_reserve(uint64_t bytes);
void resident_note_allocation(size_t bytes);

/* As pread, pwrite and fwrite. The first two may do less than they are asked, as those may. */
ssize_t resident_pread(int fd, void *bytes, size_t size, uint64_t offset);
ssize_t resident_pwrite(int fd, const void *bytes, size_t size, uint64_t offset);
bool resident_fwrite(FILE *out, const char *bytes, size_t size);

/* What the dump commands need from the operating system beyond POSIX: mappings, scratch files,
 * limits and cores.
 *
 * os_linux.c gives all of it. os_posix.c gives the same results from POSIX alone, with less speed
 * or care in the ways noted below. A build without live support uses that file, and is compiled
 * without _GNU_SOURCE, so that a call which only Linux has does not compile there. */
#pragma once

#include "base/common.h"

/* Mappings. Each can be read and written, is released by munmap, and is NULL on failure. */

/* Of a file, shared; or, if `fd` is -1, of zeros that cost nothing until they are touched. */
void *os_map(int fd, size_t bytes);

/* Keeps the contents, and may move them. POSIX has to copy to grow a mapping of no file. */
void *os_remap(void *mapping, int fd, size_t old_bytes, size_t bytes);

enum os_advice {
    OS_HUGE_PAGES,
    OS_SMALL_PAGES,
    OS_MERGE_PAGES, /* into huge ones, now */
    OS_POPULATE,
    OS_EVICT,   /* a file's pages leave resident memory, and keep their contents */
    OS_DISCARD, /* the pages of a mapping of no file are given back, and lose theirs */
};

/* POSIX heeds only the last two, and may not heed OS_EVICT. */
void os_advise(void *at, size_t bytes, enum os_advice advice);

/* Scratch files. A failure leaves its cause in errno. */

/* A private file with no name, or -1. It is EOPNOTSUPP where there are none, as in POSIX. */
int os_create_unnamed(const char *folder);
bool os_give_name(int unnamed_fd, const char *path);

/* The same, in memory and in no folder. */
int os_create_in_memory(void);
bool os_is_in_memory(int fd);

/* Makes a file that long, with disk space under all of it. */
bool os_allocate(int fd, uint64_t bytes);

/* Has the disk start on bytes that were just written. POSIX does not. */
void os_begin_writeback(int fd, uint64_t offset, size_t size);

/* Has writes go past the page cache, or stop doing so. They must then be of whole pages, in memory
 * and in the file. False if the file system cannot, and in POSIX. */
bool os_write_directly(int fd, bool directly);

/* Changes whenever the machine restarts. 0 if that is unknown, as in POSIX. */
uint64_t os_boot_id(void);

/* Limits. */

/* How much this process could take without being killed for it: the least of what the machine has
 * available, and what is left under the limit of each control group that it is in. POSIX knows only
 * the machine's size. /proc and /sys are sought under `root`, which is "" but in tests. UINT64_MAX
 * if nothing is known. */
uint64_t os_free_memory(const char *root);

/* Of this process. The first is what is resident and in no file, or 0 if that is unknown, as in
 * POSIX; a signal's handler may ask for it. */
uint64_t os_private_memory(void);
uint64_t os_peak_memory(void);

/* Cores. */

/* That this process may run on; at least 1. */
unsigned os_core_count(void);

/* For a thread that wakes often and briefly, and should not wait for busy ones. */
void os_prefer_short_turns(void);

/* Sockets. */

/* Whether the other end has closed. POSIX cannot tell while there are bytes left to read. */
bool os_peer_has_left(int socket);

/* macOS refuses a read or a write of 2 GiB or more, where Linux does a part of it. */
#define OS_LONGEST_TRANSFER GIB

/* Spellings. */

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#define OS_LIBRARY(name, version) "@rpath/lib" name "." version ".dylib"
#define OS_UTF8_LOCALE "en_US.UTF-8"
#define OS_CACHES_IN_HOME "Library/Caches" /* which backups leave out */
#define OS_CONSTANTS_SECTION "__TEXT,__const"
#define OS_SYMBOL(name) "_" #name
#else
#define OS_LIBRARY(name, version) "lib" name ".so." version
#define OS_UTF8_LOCALE "C.UTF-8"
#define OS_CACHES_IN_HOME ".cache"
#define OS_CONSTANTS_SECTION ".rodata"
#define OS_SYMBOL(name) #name
#endif

/* The C libraries of Linux have these functions. Elsewhere os_posix.c does, and the build includes
 * this header in every file. */
#ifndef _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#define memmem os_memmem
#define mempcpy os_mempcpy
#define memrchr os_memrchr
#define qsort_r os_qsort_r
#define strcasestr os_strcasestr
#define strchrnul os_strchrnul

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size);
void *mempcpy(void *to, const void *from, size_t size);
void *memrchr(const void *bytes, int wanted, size_t size);
void qsort_r(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *, void *), void *context);
char *strcasestr(const char *string, const char *wanted);
char *strchrnul(const char *string, int wanted);
#else
#include <limits.h>

struct short_path {
    char text[NAME_MAX + 32];
};

/* Only for live support. The path of a file in an open folder, wherever that is, for calls that
 * take no descriptor. With a NULL name it is the open file itself. */
struct short_path path_through(int fd, const char *name);

/* As `os_free_memory`, for another process. */
uint64_t os_free_memory_of(int pid);
#endif

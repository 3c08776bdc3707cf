/* The heap of the calling thread, which must be in an interrupt. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

size_t heap_used(void);

/* Writes what v8.writeHeapSnapshot would. Returns 0 or an errno. A copy, which is about to end,
 * does not spend time on freeing the snapshot. */
int heap_write(int fd, bool is_copy);

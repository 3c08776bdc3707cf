/* Finds the allocator's blocks in a frozen copy of a program that nobody followed, by searching its
 * memory. Nothing else may run meanwhile, and what is found must not be freed afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct found_block {
    char *at;
    size_t size; /* 0 for one of pymalloc's pools */
};

/* Gives glibc's malloc's blocks of over `small` bytes, and the other pages of anonymous memory that
 * pass `is_pool`. The list ends with NULL, and is NULL if it cannot be made. */
const struct found_block *search_memory(size_t small, bool (*is_pool)(const void *page));

/* The symbols that a loaded library exports, read from its memory. */
#pragma once

#include "hotspot/memory.h"

/* `library` is where its ELF header is mapped. 0 if it has no such symbol. */
uint64_t exported_address(const struct memory *memory, uint64_t library, const char *name);

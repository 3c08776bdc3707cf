/* The symbols and variables of a loaded library, read from its memory. */
#pragma once

#include "hotspot/memory.h"

/* `library` is where its ELF header is mapped. 0 if it has no such symbol. */
uint64_t exported_address(const struct memory *memory, uint64_t library, const char *name);

/* Whether that text is anywhere in those of the library's variables that begin as zeros. */
bool statics_have_text(const struct memory *memory, uint64_t library, const char *text);

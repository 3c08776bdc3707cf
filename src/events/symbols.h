/* Names for the code in one native module, from its symbols and DWARF. */
#pragma once

#include "base/text.h"

struct symbols {
    struct Dwfl *session;
    struct Dwfl_Module *module; /* NULL if the file was not found */
};

/* Takes the file only if it has that build id, in hexadecimal, or none is given. */
bool symbols_open(struct symbols *symbols, const char *path, const char *build_id);
void symbols_close(struct symbols *symbols);

/* Its text lasts for the call. Any member may be unknown. */
struct source_place {
    const char *function;
    const char *file;
    int line;
};

typedef bool place_visitor(void *context, struct source_place place);

/* Visits the function at an address in the file, after any that were inlined there. Returns false
 * as soon as the visitor does. */
bool symbols_visit(const struct symbols *symbols, uint64_t address, place_visitor *visit,
                   void *context);

/* Where the function that has the address begins; 0 if that is unknown. */
uint64_t symbols_start(const struct symbols *symbols, uint64_t address);

/* The address of the only function with that name, or that name and then `__`; otherwise 0. */
uint64_t symbols_find(const struct symbols *symbols, const char *name);

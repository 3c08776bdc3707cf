/* The code cache: which blob a return address is in, where that code saved its caller's registers,
 * and which methods and references the compiler recorded for a frame that stands there. */
#pragma once

#include "hotspot/vm.h"

#define REGISTER_COUNT 640 /* in HotSpot's numbering, where each has a number for every 32 bits */
#define FRAME_POINTER_REGISTER 10

enum blob_kind { BLOB_STUB, BLOB_METHOD, BLOB_NATIVE_METHOD, BLOB_UPCALL };

struct blob {
    uint64_t address;
    uint64_t code;
    uint64_t frame_size; /* in bytes; 0 if it has no frame */
    enum blob_kind kind;
};

/* False if the address is in none. */
bool blob_find(const struct hotspot *vm, uint64_t pc, struct blob *blob);

/* Where a frame's values are. */
struct frame_values {
    uint64_t sp;
    uint64_t registers[REGISTER_COUNT]; /* the addresses at which they are saved, or 0 */
    bool are_narrow;                    /* the collector has compressed its references in place */
};

/* Notes the registers that a stub's frame has saved. */
void find_saved_registers(const struct hotspot *vm, const struct blob *stub, uint64_t pc,
                          struct frame_values *values);

struct scope_visitor {
    void *context;
    /* For each method, the innermost first; and after each, for the references that it holds. */
    bool (*method)(void *context, uint64_t method, uint32_t location);
    bool (*reference)(void *context, uint64_t object, uint32_t slot, bool is_field);
};

/* A reference in an object that the compiler has optimised away is a field in that object's slot.
 * With NULL `values`, `pc` may be anywhere in the method, and only the methods near it are given.
 * False if the frame cannot stand there, or the visitor fails. */
bool visit_scopes(const struct hotspot *vm, const struct blob *nmethod, uint64_t pc,
                  const struct frame_values *values, const struct scope_visitor *visitor);

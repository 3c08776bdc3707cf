/* What the JVM keeps of a method: its names, code, lines, variables and exception handlers. */
#pragma once

#include "hotspot/classes.h"

struct vm_method {
    const struct vm_class *class;
    uint64_t constant; /* its ConstMethod */
    uint64_t pool;
    uint64_t name, signature; /* symbols' addresses */
    uint64_t code;
    uint32_t code_size;
    uint32_t local_count;     /* in slots */
    uint32_t parameter_count; /* in slots, with the receiver */
    bool is_static, is_native;
};

/* False if the address is not that of a loaded class's method. */
bool method_read(const struct vm_classes *classes, uint64_t address, struct vm_method *method);

/* The address of a class's method, or 0. */
uint64_t method_named(const struct vm_classes *classes, const struct vm_class *class,
                      const char *name);

/* Of the instruction at `wanted`; -1 if it has no line numbers. */
int32_t method_line(const struct hotspot *vm, const struct vm_method *method, uint32_t wanted);

/* These two give a symbol's address, or 0 if the class file did not say. */
uint64_t method_source_file(const struct hotspot *vm, const struct vm_method *method);
uint64_t method_variable(const struct hotspot *vm, const struct vm_method *method,
                         uint32_t location, uint32_t slot);

struct handler {
    uint16_t start, end, target, caught_class;
};

/* Gives how many there are, and where. */
uint32_t method_handlers(const struct hotspot *vm, const struct vm_method *method, uint64_t *first);

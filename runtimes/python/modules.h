/* Which loaded code is the interpreter's, and which an extension's. */
#pragma once

#include "python/cpython.h"

void modules_prepare(void);

/* True of the program, libpython, the C library and this binding. */
bool is_runtime_address(const void *address);

/* The same, but for the C library. */
bool is_interpreter_address(const void *address);

void modules_record_runtime(hf_recording *recording);

/* Where a module's variables are. */
struct variables {
    void *const *begin;
    void *const *end;
};

/* Of the module that has the address; empty if none has. */
struct variables variables_near(const void *address);

void modules_visit_variables(void (*visit)(void *context, struct variables range), void *context);

/* What the application's code mentions. A compiled function has a pool of its constants: the names
 * of the properties and globals that it uses, its strings, and the functions that it makes. A
 * snapshot has that even where it lacks the source, and minifiers keep the names of properties. */
#pragma once

#include "languages/javascript/javascript.h"

struct js_caller {
    uint32_t code; /* its SharedFunctionInfo */
    uint32_t pool;
    uint32_t closure; /* NONE if none is alive */
};

typedef ARRAY(struct js_caller) js_callers;

/* The application's functions that mention a name: those of one script, or with NONE, of all. */
bool js_find_callers(struct interpreter *interpreter, const char *name, uint32_t script,
                     js_callers *callers, struct error *error);

bool js_mentions(struct inspector *inspector, const struct js_caller *caller, const char *name);

/* Whether it makes the function, or uses a property of that name. */
bool js_mentions_function(struct inspector *inspector, const struct js_caller *caller,
                          uint32_t function);

/* Adds a sentence that names them, unless there are none, or too many to be of use. */
void js_add_callers(struct interpreter *interpreter, const char *lead, const js_callers *callers,
                    struct text *text);

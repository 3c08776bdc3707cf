/* The roots of Java frames, in the order of the dump, with what HPROF has no place for. */
#pragma once

#include "hotspot/marking.h"

#define LONGEST_LOCAL_NAME 1024

/* The names are cut to fit. */
struct named_local {
    int64_t thread; /* Thread.tid */
    uint32_t depth;
    uint64_t size;
    bool has_new_method;                 /* since the one before */
    char class_name[LONGEST_LOCAL_NAME]; /* as in source */
    char method_name[LONGEST_LOCAL_NAME];
    char variable[LONGEST_LOCAL_NAME]; /* empty if the class file has no names */
    int32_t line;
    uint32_t location, slot;
};

typedef void local_visitor(void *context, const struct named_local *local);

void visit_named_locals(const struct marking *marking, local_visitor *visit, void *context);

/* Finding the names that a JavaScript program's source spells out. */
#pragma once

#include "heap/redaction.h"

/* Marks, beside IN_SOURCE. */
enum {
    IN_GENERATED_CODE = 2, /* only `eval` or `new Function` is known to have it */
    NAMES_A_SCRIPT = 4,
    NAMES_NATIVE_CLASS = 8, /* of objects that are not the engine's JavaScript objects */
    IS_A_STRING = 16,
};

bool js_gather_evidence(struct evidence *evidence, struct inspector *inspector,
                        struct error *error);

/* Appends the strings that name the exports of ES modules. */
bool js_list_export_names(const struct heap *heap, u32_array *names, struct error *error);

/* Redacting a V8 snapshot. One table holds both names and data, so the nodes and edges are written
 * first, noting what each string is used as, and then each string is kept, cut or emptied. */
#pragma once

#include "base/text.h"
#include "formats/format.h"

/* The copy's first string, which stands for all that were removed. The others move up by one. */

enum string_use {
    AS_NAME = 1, /* of a constructor, function, script, variable or export */
    AS_LINK = 2, /* of one of the engine's own edges */
    AS_KIND = 4, /* of a node that the engine names by its kind, or perhaps by its value */
    AS_KEY = 8,  /* of a property */
};

/* Appends what may stay of a string, which must have a use. */
void v8_add_redacted(struct text *text, const char *string, unsigned uses,
                     struct redaction *redaction);

bool v8_redact(const struct heap *heap, const struct read_options *options,
               struct redaction *redaction, struct work *work, struct error *error);

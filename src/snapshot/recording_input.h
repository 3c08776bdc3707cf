/* A recording as the views of its events get it. It has no way to a heap, even if the file holds
 * one. */
#pragma once

#include "formats/recording/recording.h"
#include "heap/redaction.h"
#include "languages/language.h"

struct recording_input {
    const struct source *source;
    struct recording outline; /* as it was when the file was opened */
    const struct language *language;

    /* What names are judged by, if the answer may not have the program's data; otherwise NULL. */
    const struct evidence *evidence;
    struct evidence bare_evidence; /* where no heap gives any, the language's rules alone */
};

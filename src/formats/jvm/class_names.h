#pragma once

#include "base/text.h"

/* Appends a class's name as in source: `[[Ljava/lang/String;` becomes `java.lang.String[][]`.
 * A name already in that form is unchanged. */
void java_add_source_name(struct text *text, const char *internal_name);
